; show: error
define i64 @f(i32 %x) {
  %y = add i64 %x, 1
  ret i64 %y
}
;| seldag: error: wrong-type.ll:3:16: in function `f`: `%x` has another type
;|   %y = add i64 %x, 1
;|                ^
