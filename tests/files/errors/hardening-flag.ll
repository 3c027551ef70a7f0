; show: error
!llvm.module.flags = !{!0}
!0 = !{i32 8, !"function_return_thunk_extern", i32 1}
;| seldag: error: hardening-flag.ll:3:6: the module flag `function_return_thunk_extern` is not supported
;| !0 = !{i32 8, !"function_return_thunk_extern", i32 1}
;|      ^
