; show: error
define void @f(ptr %p) {
  %v = load <vscale x 4 x i32>, ptr %p
  ret void
}
;| seldag: error: scalable-vector.ll:3:14: in function `f`: a scalable vector is not supported
;|   %v = load <vscale x 4 x i32>, ptr %p
;|              ^
