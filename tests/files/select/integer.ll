; show: asm -relocation-model=pic
@counter = internal global i32 0
@elsewhere = global i64 0

define i32 @addressing(ptr %base, i64 %index, i32 %x) {
  %field = getelementptr { i32, i32 }, ptr %base, i64 %index, i32 1
  %value = load i32, ptr %field
  %sum = add i32 %value, %x
  ret i32 %sum
}

define void @read_modify_write() {
  %old = load i32, ptr @counter
  %new = add i32 %old, 1
  store i32 %new, ptr @counter
  ret void
}

define i64 @through_the_got(ptr %flags) {
  %word = load i32, ptr %flags
  %bit = and i32 %word, 1024
  %is.set = icmp ne i32 %bit, 0
  %value = load i64, ptr @elsewhere
  %result = select i1 %is.set, i64 %value, i64 7
  ret i64 %result
}

define i32 @divide(i32 %x) {
  %quotient = sdiv i32 %x, 10
  ret i32 %quotient
}

define i32 @loop(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %sum, %loop ]
  %next = add i32 %left, -1
  %sum = add i32 %left, %total
  %done = icmp eq i32 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  %result = tail call i32 @divide(i32 %sum)
  ret i32 %result
}

define i32 @main() {
  %tenth = call i32 @loop(ptr null, i32 100)
  %code = sub i32 %tenth, 505
  ret i32 %code
}
;| addressing:
;|   movl %edx, %eax
;|   addl 4(%rdi,%rsi,8), %eax
;|   retq
;| read_modify_write:
;|   incl counter(%rip)
;|   retq
;| through_the_got:
;|   movl $7, %eax
;|   testb $4, 1(%rdi)
;|   movq elsewhere@GOTPCREL(%rip), %rcx
;|   cmovneq (%rcx), %rax
;|   retq
;| divide:
;|   movslq %edi, %rax
;|   imulq $1717986919, %rax, %rax
;|   sarq $34, %rax
;|   shrl $31, %edi
;|   addl %edi, %eax
;|   retq
;| loop:
;|   xorl %edi, %edi
;| .Lblock6_1:
;|   addl %esi, %edi
;|   decl %esi
;|   jne .Lblock6_1
;|   jmp divide@PLT
