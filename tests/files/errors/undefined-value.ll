; show: error
define i32 @f() {
  ret i32 %nothing
}
;| seldag: error: undefined-value.ll:3:11: in function `f`: `%nothing` is never defined
;|   ret i32 %nothing
;|           ^
