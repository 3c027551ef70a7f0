; show: built
; Loads hang side by side on the last store, and the next store waits on them all. Equal nodes are one.
define i32 @chains(ptr %p, ptr %q, i1 %c) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %again = load i32, ptr %p
  %sum = add i32 %a, %b
  %folded = mul i32 6, 7
  store volatile i32 %sum, ptr %q
  br i1 %c, label %more, label %done
more:
  %product = mul i32 %folded, %again
  br label %done
done:
  %result = phi i32 [ %sum, %0 ], [ %product, %more ]
  ret i32 %result
}
;| chains:
;| bb0:
;|   t0: ch = block_entry
;|   t1: i64 = argument r7
;|   t2: i64 = argument r6
;|   t3: i8 = argument r2
;|   t4: i1 = trunc t3
;|   t5: i32,ch = load align 4 t0, t1
;|   t6: i32,ch = load align 4 t0, t2
;|   t7: i32 = add t5, t6
;|   t8: ch = token_factor t5:1, t6:1
;|   t9: ch = store volatile align 4 t8, t7, t2
;|   t10: ch = branch t9, t4 -> bb1, bb2
;| bb1: ; from bb0
;|   t11: ch = block_entry
;|   t12: i32 = mul t5, i32 42
;|   t13: ch = jump t11 -> bb2
;| bb2: ; from bb0, bb1
;|   t14: ch = block_entry
;|   t15: i32 = phi t7, t12
;|   t16: ch = ret t14, t15
