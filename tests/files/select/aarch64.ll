; show: asm -mtriple=aarch64-linux-gnu
define i64 @pair(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %q
  %sum = add i64 %a, %b
  ret i64 %sum
}

define signext i32 @both(i32 signext %a, i32 signext %b, i32 signext %c, i32 signext %d) {
  %less = icmp slt i32 %a, %b
  %same = icmp eq i32 %c, %d
  %both = and i1 %less, %same
  %chosen = select i1 %both, i32 %a, i32 %d
  ret i32 %chosen
}

define i64 @field(i64 %a, i64 %b, i64 %c) {
  %shifted = lshr i64 %a, 5
  %field = and i64 %shifted, 127
  %product = mul i64 %field, %b
  %sum = add i64 %product, %c
  ret i64 %sum
}

define signext i32 @indexed(ptr %p, i32 signext %i, i32 signext %j) {
  %index = add i32 %i, %j
  %wide = sext i32 %index to i64
  %address = getelementptr i32, ptr %p, i64 %wide
  %value = load i32, ptr %address
  %not = xor i32 %j, -1
  %result = and i32 %value, %not
  ret i32 %result
}
;| pair:
;|   ldp x8, x9, [x0]
;|   add x0, x8, x9
;|   ret
;| both:
;|   cmp w0, w1
;|   ccmp w2, w3, #0, lt
;|   csel w0, w0, w3, eq
;|   ret
;| field:
;|   ubfm x8, x0, #5, #11
;|   madd x0, x8, x1, x2
;|   ret
;| indexed:
;|   add w8, w1, w2
;|   ldr w8, [x0, w8, sxtw #2]
;|   bic w0, w8, w2
;|   ret
