; show: asm -mtriple=aarch64-linux-gnu -mattr=+sve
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
;|   ldp q0, q1, [x2]
;|   cmgt v0.4s, v0.4s, #0
;|   cmgt v2.4s, v1.4s, #0
;|   sshll v1.2d, v0.2s, #0
;|   ptrue p0.d, vl2
;|   cmpne p0.d, p0/z, z1.d, #0
;|   ld1sw {z3.d}, p0/z, [x1]
;|   add x8, x1, #8
;|   sshll2 v0.2d, v0.4s, #0
;|   ptrue p0.d, vl2
;|   cmpne p0.d, p0/z, z0.d, #0
;|   ld1sw {z0.d}, p0/z, [x8]
;|   add x8, x1, #16
;|   sshll v1.2d, v2.2s, #0
;|   ptrue p0.d, vl2
;|   cmpne p0.d, p0/z, z1.d, #0
;|   ld1sw {z1.d}, p0/z, [x8]
;|   add x8, x1, #24
;|   sshll2 v2.2d, v2.4s, #0
;|   ptrue p0.d, vl2
;|   cmpne p0.d, p0/z, z2.d, #0
;|   ld1sw {z2.d}, p0/z, [x8]
;|   stp q3, q0, [x0]
;|   stp q1, q2, [x0, #32]
;|   ret
;| copied:
;|   ldr q0, [x2]
;|   cmeq v1.4s, v0.4s, #0
;|   ptrue p0.s, vl4
;|   cmpne p0.s, p0/z, z1.s, #0
;|   ld1w {z2.s}, p0/z, [x1]
;|   add v0.4s, v2.4s, v0.4s
;|   ptrue p0.s, vl4
;|   cmpne p0.s, p0/z, z1.s, #0
;|   st1w {z0.s}, p0, [x0]
;|   ret
