; show: error
declare i64 @llvm.x86.rdpmc()
define i64 @clock() {
  %t = call i64 @llvm.x86.rdpmc()
  ret i64 %t
}
;| seldag: error: unsupported-intrinsic.ll:4:17: in function `clock`: the intrinsic `llvm.x86.rdpmc` is not supported
;|   %t = call i64 @llvm.x86.rdpmc()
;|                 ^
