define i32 @narrowing(ptr %p) {
  %vector = load <4 x i32>, ptr %p, align 16
  %lane = extractelement <4 x i32> %vector, i64 2
  ret i32 %lane
}
