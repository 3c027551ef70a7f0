define <8 x i32> @masked_extension(ptr %p, <8 x i32> %keys) "target-cpu"="x86-64-v4" {
  %mask = icmp sgt <8 x i32> %keys, zeroinitializer
  %narrow = call <8 x i16> @llvm.masked.load.v8i16.p0(ptr align 2 %p, <8 x i1> %mask, <8 x i16> zeroinitializer)
  %wide = sext <8 x i16> %narrow to <8 x i32>
  ret <8 x i32> %wide
}
