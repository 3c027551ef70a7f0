; show: error
define i32 @f(i32 %größe) {
  ret i32 0
}
;| seldag: error: syntax.ll:2:22: expected `,` or `)`, found `\xc3`
;| define i32 @f(i32 %größe) {
;|                      ^
