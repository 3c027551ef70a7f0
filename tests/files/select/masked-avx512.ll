; show: asm -mcpu=x86-64-v4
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
;|   vxorps %xmm0, %xmm0, %xmm0
;|   vpcmpd $1, (%rdx), %ymm0, %k2
;|   vpmovsxdq (%rsi), %zmm0 {%k2} {z}
;|   vmovups %zmm0, (%rdi)
;|   vzeroupper
;|   retq
;| copied:
;|   vmovups (%rdx), %xmm0
;|   vptestnmd %xmm0, %xmm0, %k2
;|   vmovdqu32 (%rsi), %xmm1 {%k2} {z}
;|   vpaddd %xmm0, %xmm1, %xmm0
;|   vmovdqu32 %xmm0, (%rdi) {%k2}
;|   retq
