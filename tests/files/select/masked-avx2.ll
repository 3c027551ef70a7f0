; show: asm -mcpu=x86-64-v3
define void @extended(ptr %out, ptr %in, ptr %keys) {
  %key = load <8 x i32>, ptr %keys, align 4
  %mask = icmp sgt <8 x i32> %key, zeroinitializer
  %narrow = call <8 x i32> @llvm.masked.load.v8i32.p0(ptr align 4 %in, <8 x i1> %mask, <8 x i32> zeroinitializer)
  %wide = sext <8 x i32> %narrow to <8 x i64>
  store <8 x i64> %wide, ptr %out, align 8
  ret void
}

define void @copied(ptr %out, ptr %in, ptr %keys) {
  %key = load <4 x i32>, ptr %keys, align 4
  %mask = icmp eq <4 x i32> %key, zeroinitializer
  %value = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 %in, <4 x i1> %mask, <4 x i32> poison)
  %sum = add <4 x i32> %value, %key
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %sum, ptr align 4 %out, <4 x i1> %mask)
  ret void
}
;| extended:
;|   vmovups (%rdx), %ymm0
;|   vxorps %xmm1, %xmm1, %xmm1
;|   vpcmpgtd %ymm1, %ymm0, %ymm0
;|   vmaskmovps (%rsi), %ymm0, %ymm0
;|   vpmovsxdq %xmm0, %ymm1
;|   vextractf128 $1, %ymm0, %xmm0
;|   vpmovsxdq %xmm0, %ymm0
;|   vmovups %ymm1, (%rdi)
;|   vmovups %ymm0, 32(%rdi)
;|   vzeroupper
;|   retq
;| copied:
;|   vmovups (%rdx), %xmm0
;|   vxorps %xmm1, %xmm1, %xmm1
;|   vpcmpeqd %xmm1, %xmm0, %xmm1
;|   vmaskmovps (%rsi), %xmm1, %xmm2
;|   vpaddd %xmm0, %xmm2, %xmm0
;|   vmaskmovps %xmm0, %xmm1, (%rdi)
;|   retq
