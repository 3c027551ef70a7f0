; show: asm
@fixed = internal constant [64 x i32] [i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8]
@replaceable = weak constant i32 5
@variable = internal global i32 6

define i32 @folds() {
  %value = load i32, ptr getelementptr (i8, ptr @fixed, i64 8)
  ret i32 %value
}

define i32 @folds_through_a_copy(ptr %p) {
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @fixed, i64 256, i1 false)
  %q = getelementptr i8, ptr %p, i64 20
  %value = load i32, ptr %q
  ret i32 %value
}

define i32 @stays() {
  %a = load i32, ptr @replaceable
  %b = load i32, ptr @variable
  %sum = add i32 %a, %b
  ret i32 %sum
}
;| folds:
;|   movl $3, %eax
;|   retq
;| folds_through_a_copy:
;|   pushq %rax
;|   movl $fixed, %esi
;|   movl $256, %edx
;|   callq memcpy@PLT
;|   movl $6, %eax
;|   addq $8, %rsp
;|   retq
;| stays:
;|   movq replaceable@GOTPCREL(%rip), %rax
;|   movl (%rax), %eax
;|   addl variable(%rip), %eax
;|   retq
;| fixed:
;| replaceable:
;| variable:
