; show: combined
define i32 @constants_gather(i32 %x) {
  %a = add i32 %x, 3
  %b = sub i32 %a, 5
  %c = mul i32 %b, 8
  ret i32 %c
}

define i32 @known_bits(i8 %x) {
  %wide = zext i8 %x to i32
  %masked = and i32 %wide, 511
  %quotient = sdiv i32 %masked, 4
  ret i32 %quotient
}

define i64 @across_blocks(i64 %x, i64 %y, i1 %c) {
  %quotient = udiv i64 %x, %y
  br i1 %c, label %both, label %one
both:
  %rest = urem i64 %x, %y
  ret i64 %rest
one:
  ret i64 %quotient
}
;| constants_gather:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i32 = argument r7
;|   t2: i32 = add t1, i32 -2
;|   t3: i32 = shl t2, i32 3
;|   t4: ch = ret t0, t3
;| known_bits:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i8 = argument r7
;|   t2: i32 = zext t1
;|   t3: i32 = lshr t2, i32 2
;|   t4: ch = ret t0, t3
;| across_blocks:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i64 = argument r7
;|   t2: i64 = argument r6
;|   t3: i8 = argument r2
;|   t4: i1 = trunc t3
;|   t5: i64 = udiv t1, t2
;|   t6: ch = branch t0, t4 -> bb1, bb2
;| bb1: ; from bb0
;|   t7: ch = block_entry
;|   t8: i64 = mul t5, t2
;|   t9: i64 = sub t1, t8
;|   t10: ch = ret t7, t9
;| bb2: ; from bb0
;|   t11: ch = block_entry
;|   t12: ch = ret t11, t5
