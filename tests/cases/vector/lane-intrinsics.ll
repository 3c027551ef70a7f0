; The intrinsics that move lanes, and the masked ones as LLVM spelled them before version 22.

@first = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@second = global <4 x i32> <i32 5, i32 6, i32 7, i32 8>

define internal void @expect(<4 x i32> %found, <4 x i32> %wanted) noinline {
  %same = icmp eq <4 x i32> %found, %wanted
  %all = call i1 @llvm.vector.reduce.and.v4i1(<4 x i1> %same)
  br i1 %all, label %right, label %wrong
right:
  ret void
wrong:
  call void @abort()
  unreachable
}

define i32 @main() {
  %a = load volatile <4 x i32>, ptr @first
  %b = load volatile <4 x i32>, ptr @second
  %low = and <4 x i32> %a, splat (i32 1)
  %mask = icmp eq <4 x i32> %low, zeroinitializer
  %one = extractelement <4 x i32> %a, i32 0
  %active = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i32(i32 %one, i32 4)
  %backwards = getelementptr i32, ptr @first, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %mixed = call <8 x i32> @llvm.vector.interleave2.v8i32(<4 x i32> %a, <4 x i32> %b)
  %apart = call { <4 x i32>, <4 x i32> } @llvm.vector.deinterleave2.v8i32(<8 x i32> %mixed)

  %r0 = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %a)
  call void @expect(<4 x i32> %r0, <4 x i32> <i32 4, i32 3, i32 2, i32 1>)

  %r1 = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %a, <4 x i32> %b, i32 1)
  call void @expect(<4 x i32> %r1, <4 x i32> <i32 2, i32 3, i32 4, i32 5>)

  %r2 = call <4 x i32> @llvm.vector.splice.v4i32(<4 x i32> %a, <4 x i32> %b, i32 -1)
  call void @expect(<4 x i32> %r2, <4 x i32> <i32 4, i32 5, i32 6, i32 7>)

  %r3 = call <4 x i32> @llvm.vector.extract.v4i32.v8i32(<8 x i32> %mixed, i64 4)
  call void @expect(<4 x i32> %r3, <4 x i32> <i32 3, i32 7, i32 4, i32 8>)

  %r4 = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> %a, <2 x i32> <i32 9, i32 10>, i64 2)
  call void @expect(<4 x i32> %r4, <4 x i32> <i32 1, i32 2, i32 9, i32 10>)

  %r5 = extractvalue { <4 x i32>, <4 x i32> } %apart, 1
  call void @expect(<4 x i32> %r5, <4 x i32> <i32 5, i32 6, i32 7, i32 8>)

  %r6 = call <4 x i32> @llvm.stepvector.v4i32()
  call void @expect(<4 x i32> %r6, <4 x i32> <i32 0, i32 1, i32 2, i32 3>)

  %r7 = call <4 x i32> @llvm.experimental.vector.compress.v4i32(<4 x i32> %a, <4 x i1> %mask, <4 x i32> %b)
  call void @expect(<4 x i32> %r7, <4 x i32> <i32 2, i32 4, i32 7, i32 8>)

  %r8 = select <4 x i1> %active, <4 x i32> %a, <4 x i32> %b
  call void @expect(<4 x i32> %r8, <4 x i32> <i32 1, i32 2, i32 3, i32 8>)

  %r9 = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr @first, i32 4, <4 x i1> %mask, <4 x i32> %b)
  call void @expect(<4 x i32> %r9, <4 x i32> <i32 5, i32 2, i32 7, i32 4>)

  %r10 = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> %backwards, i32 4, <4 x i1> %mask, <4 x i32> %b)
  call void @expect(<4 x i32> %r10, <4 x i32> <i32 5, i32 3, i32 7, i32 1>)

  %r11 = call <4 x i32> @llvm.masked.expandload.v4i32(ptr @first, <4 x i1> %mask, <4 x i32> %b)
  call void @expect(<4 x i32> %r11, <4 x i32> <i32 5, i32 1, i32 7, i32 2>)

  call void @llvm.masked.store.v4i32.p0(<4 x i32> %b, ptr @first, i32 4, <4 x i1> %mask)
  %r12 = load <4 x i32>, ptr @first
  call void @expect(<4 x i32> %r12, <4 x i32> <i32 1, i32 6, i32 3, i32 8>)

  call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %a, <4 x ptr> %backwards, i32 4, <4 x i1> %mask)
  %r13 = load <4 x i32>, ptr @first
  call void @expect(<4 x i32> %r13, <4 x i32> <i32 4, i32 6, i32 2, i32 8>)

  call void @llvm.masked.compressstore.v4i32(<4 x i32> %b, ptr @first, <4 x i1> %mask)
  %r14 = load <4 x i32>, ptr @first
  call void @expect(<4 x i32> %r14, <4 x i32> <i32 6, i32 8, i32 2, i32 8>)
  ret i32 0
}

declare void @abort()
