; show: error
define i32 @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  br label %b
b:
  %y = phi i32 [ 1, %a ]
  ret i32 %y
}
;| seldag: error: phi-misses-predecessor.ll:7:3: in function `f`: the phi has no value for one of its block's predecessors
;|   %y = phi i32 [ 1, %a ]
;|   ^
