; show: error
declare i64 @llvm.readcyclecounter()
define i64 @clock() {
  %t = call i64 @llvm.readcyclecounter()
  ret i64 %t
}
;| seldag: error: unsupported-intrinsic.ll:4:17: in function `clock`: the intrinsic `llvm.readcyclecounter` is not supported
;|   %t = call i64 @llvm.readcyclecounter()
;|                 ^
