; show: recombined
define void @promoted(ptr %p) {
  %x = load i24, ptr %p, align 4
  %y = lshr i24 %x, 1
  store i24 %y, ptr %p, align 4
  ret void
}

define i128 @split(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  ret i128 %sum
}

define void @widened(ptr %p) {
  %x = load <4 x i8>, ptr %p
  %y = zext <4 x i8> %x to <4 x i16>
  store <4 x i16> %y, ptr %p
  ret void
}

define double @library_call(double %a, double %b) {
  %rest = frem double %a, %b
  ret double %rest
}
;| promoted:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i64 = argument r7
;|   t2: i32,ch = zext_load i16 align 4 t0, t1
;|   t3: i64 = add t1, i64 2
;|   t4: i32,ch = zext_load i8 align 2 t0, t3
;|   t5: i32 = shl t4, i32 16
;|   t6: i32 = or t2, t5
;|   t7: ch = token_factor t2:1, t4:1
;|   t8: i32 = lshr t6, i32 1
;|   t9: i32 = lshr t6, i32 17
;|   t10: ch = trunc_store i16 align 4 t7, t8, t1
;|   t11: ch = trunc_store i8 align 2 t7, t9, t3
;|   t12: ch = token_factor t10, t11
;|   t13: ch = ret t12
;| split:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i64 = argument r7
;|   t2: i64 = argument r6
;|   t3: i64 = argument r2
;|   t4: i64 = argument r1
;|   t5: i64 = add t1, t3
;|   t6: i1 = icmp ult t5, t3
;|   t7: i64 = zext t6
;|   t8: i64 = add t2, t4
;|   t9: i64 = add t8, t7
;|   t10: ch = ret t0, t5, t9
;| widened:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i64 = argument r7
;|   t2: i32,ch = load align 4 t0, t1
;|   t3: v4i32 = low_lane t2
;|   t4: v16i8 = bitcast t3
;|   t5: v16i8 = interleave_low t4, v16i8 0
;|   t6: v2i64 = bitcast t5
;|   t7: i64 = extract_lane 0 t6
;|   t8: ch = store align 8 t2:1, t7, t1
;|   t9: ch = ret t8
;| library_call:
;| bb0:
;|   t0: ch = block_entry
;|   t1: f64 = argument r16
;|   t2: f64 = argument r17
;|   t3: ch = call t0, i64 @fmod, t1, t2
;|   t4: f64 = call_result r16 t3
;|   t5: ch = ret t0, t4
