; show: asm -relocation-model=pic
define i32 @table(i32 %x) {
  switch i32 %x, label %other [ i32 -1, label %a  i32 0, label %b  i32 1, label %c  i32 3, label %a  i32 1000, label %b ]
a: ret i32 10
b: ret i32 20
c: ret i32 30
other: ret i32 0
}

define i1 @bit_test(i8 %letter) {
  switch i8 %letter, label %no [ i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes ]
yes: ret i1 true
no: ret i1 false
}

define i32 @main() {
  %a = call i32 @table(i32 -1)
  %b = call i32 @table(i32 1000)
  %c = call i32 @table(i32 2)
  %space = call i1 @bit_test(i8 32)
  %d = select i1 %space, i32 -30, i32 0
  %ab = add i32 %a, %b
  %cd = add i32 %c, %d
  %code = add i32 %ab, %cd
  ret i32 %code
}
;| table:
;|   leal 1(%rdi), %eax
;|   cmpl $1001, %eax
;|   jae .Lblock0_3
;|   incl %edi
;|   cmpl $4, %edi
;|   ja .Lblock0_7
;|   leaq .Ltable0_0(%rip), %rcx
;|   movslq (%rcx,%rdi,4), %rax
;|   addq %rcx, %rax
;|   jmpq *%rax
;| .Lblock0_3:
;|   cmpl $1000, %edi
;|   jne .Lblock0_7
;|   movl $20, %eax
;|   retq
;|   movl $10, %eax
;|   retq
;|   movl $30, %eax
;|   retq
;| .Lblock0_7:
;|   xorl %eax, %eax
;|   retq
;| bit_test:
;|   movzbl %dil, %ecx
;|   cmpq $32, %rcx
;|   ja .Lblock1_3
;|   movabsq $4294977024, %rax
;|   btq %rcx, %rax
;|   jae .Lblock1_3
;|   movl $1, %eax
;|   retq
;| .Lblock1_3:
;|   xorl %eax, %eax
;|   retq
