; show: error
define i32 @f(i32 %x) {
  %y = frobnicate i32 %x
  ret i32 %y
}
;| seldag: error: unknown-instruction.ll:3:8: in function `f`: expected an instruction, found `frobnicate`
;|   %y = frobnicate i32 %x
;|        ^
