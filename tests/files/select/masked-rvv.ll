; show: asm -mtriple=riscv64-linux-gnu -mattr=+v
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
;|   vsetivli zero, 8, e32, m2, ta, mu
;|   vle32.v v8, 0(a2)
;|   vmsgt.vi v0, v8, 0
;|   vmv.v.i v8, 0
;|   vle32.v v8, 0(a1), v0.t
;|   vsetivli zero, 4, e64, m2, ta, mu
;|   vsext.vf2 v10, v8
;|   vsetivli zero, 8, e32, m2, ta, mu
;|   vslidedown.vi v8, v8, 4
;|   vsetivli zero, 4, e64, m2, ta, mu
;|   vsext.vf2 v12, v8
;|   vse64.v v10, 0(a0)
;|   addi t6, a0, 32
;|   vse64.v v12, 0(t6)
;|   ret
;| copied:
;|   vsetivli zero, 4, e32, m1, ta, mu
;|   vle32.v v8, 0(a2)
;|   vmseq.vi v10, v8, 0
;|   vmv2r.v v0, v10
;|   vle32.v v12, 0(a1), v0.t
;|   vadd.vv v8, v12, v8
;|   vmv2r.v v0, v10
;|   vse32.v v8, 0(a0), v0.t
;|   ret
