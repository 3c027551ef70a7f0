; show: asm
; A float has no preserved register, so it is stored and reloaded round the unlikely call and nowhere else.
declare void @report() cold

define double @sum(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %join ]
  %total = phi double [ 0.0, %entry ], [ %sum, %join ]
  %place = getelementptr double, ptr %p, i64 %index
  %value = load double, ptr %place
  %sum = fadd double %total, %value
  %is.odd = fcmp uno double %sum, 0.0
  br i1 %is.odd, label %rare, label %join
rare:
  call void @report()
  br label %join
join:
  %next = add i64 %index, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret double %sum
}
;| sum:
;|   pushq %rbx
;|   pushq %r14
;|   pushq %r15
;|   subq $16, %rsp
;|   movq %rdi, %r15
;|   movq %rsi, %r14
;|   xorl %ebx, %ebx
;|   xorps %xmm1, %xmm1
;| .Lblock1_1:
;|   addsd (%r15,%rbx,8), %xmm1
;|   xorps %xmm0, %xmm0
;|   ucomisd %xmm0, %xmm1
;|   jp .Lblock1_2
;| .Lblock1_3:
;|   incq %rbx
;|   cmpq %r14, %rbx
;|   jb .Lblock1_1
;|   movaps %xmm1, %xmm0
;|   addq $16, %rsp
;|   popq %r15
;|   popq %r14
;|   popq %rbx
;|   retq
;| .Lblock1_2:
;|   movsd %xmm1, (%rsp)
;|   callq report@PLT
;|   movsd (%rsp), %xmm1
;|   jmp .Lblock1_3
