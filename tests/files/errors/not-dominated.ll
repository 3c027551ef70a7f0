; show: error
define i32 @f(i1 %c, i32 %x) {
  br i1 %c, label %a, label %b
a:
  %y = add i32 %x, 1
  br label %b
b:
  ret i32 %y
}
;| seldag: error: not-dominated.ll:8:3: in function `f`: a value is used where its definition does not dominate
;|   ret i32 %y
;|   ^
