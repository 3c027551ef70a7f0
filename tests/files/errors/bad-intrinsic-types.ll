; show: error
declare i32 @llvm.smax.i32(i32, i64)
define i32 @f() {
  %m = call i32 @llvm.smax.i32(i32 1, i64 2)
  ret i32 %m
}
;| seldag: error: bad-intrinsic-types.ll:4:31: in function `f`: these are not the types that the intrinsic takes and gives
;|   %m = call i32 @llvm.smax.i32(i32 1, i64 2)
;|                               ^
