; The variable index sends the vector through a stack slot, whose reader then turns out to be dead.

define i1 @pick(ptr %p, i32 %index) noinline {
  %all = load <8 x i32>, ptr %p, align 32
  store <2 x float> zeroinitializer, ptr %p, align 8
  %one = extractelement <8 x i32> %all, i32 %index
  %bit = extractelement <8 x i1> zeroinitializer, i32 %one
  ret i1 %bit
}

@lanes = global <8 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 0>, align 32

define i32 @main() {
  %bit = call i1 @pick(ptr @lanes, i32 3)
  %first = load i32, ptr @lanes
  %wide = zext i1 %bit to i32
  %status = or i32 %first, %wide
  ret i32 %status
}
