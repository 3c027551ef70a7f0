; show: asm -mtriple=riscv64-linux-gnu -mattr=+zba,+zbb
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
;|   ld a1, 0(a0)
;|   ld a0, 8(a0)
;|   add a0, a1, a0
;|   ret
;| both:
;|   slt a1, a0, a1
;|   xor a2, a2, a3
;|   sltiu a2, a2, 1
;|   and a1, a1, a2
;|   bne a1, zero, 2f; mv a0, a3; 2:
;|   ret
;| field:
;|   srli a0, a0, 5
;|   andi a0, a0, 127
;|   mul a0, a0, a1
;|   add a0, a0, a2
;|   ret
;| indexed:
;|   addw a1, a1, a2
;|   sh2add a0, a1, a0
;|   lw a0, 0(a0)
;|   andn a0, a0, a2
;|   ret
