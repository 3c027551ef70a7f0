// Inline and module assembly: constraints, modifiers, clobbers, labels, directives and asm goto.
#include <stdio.h>
#define CHECK(c) if (!(c)) return fprintf(stderr, "line %d\n", __LINE__), 1
#if defined(__x86_64__)
#define PICK(x86, arm, riscv) x86
#elif defined(__aarch64__)
#define PICK(x86, arm, riscv) arm
#else
#define PICK(x86, arm, riscv) riscv
#endif

__asm__(".pushsection .text\n.globl triple\n.type triple, %function\n.p2align 4\ntriple:\n.cfi_startproc\n"
        PICK("lea (%rdi,%rdi,2), %rax", "add x0, x0, x0, lsl #1", "slli a1, a0, 1; add a0, a0, a1")
        "\nret\n.cfi_endproc\n.size triple, . - triple\n.popsection\n"
        ".pushsection .data\n.balign 8\n.globl listed\n.set COUNT, 2 * 3\n"
        "listed: .quad triple, COUNT << 4\n.rept 2\n.long 1\n.endr\n.asciz \"a\\tb\"\n.popsection");
long triple(long);
extern struct { long (*function)(long); long number; int ones[2]; char text[4]; } listed;

__attribute__((noinline)) static long sum_to(long n) {
  long sum;
  __asm__(PICK("xorl %k0, %k0\n.p2align 3\n1: addq %1, %0; decq %1; jnz 1b",
               "mov %0, #0\n.p2align 3\n1: add %0, %0, %1; subs %1, %1, #1; b.ne 1b",
               "li %0, 0\n.p2align 3\n1: add %0, %0, %1; addi %1, %1, -1; bnez %1, 1b")
          : "=&r"(sum), "+r"(n) : : "cc");
  return sum;
}

__attribute__((noinline)) static int sign(long x) {
  long twice;
  __asm__ goto(PICK("leaq (%1,%1), %0; testq %1, %1; js %l[below]; je %l[zero]",
                    "lsl %0, %1, #1; tbnz %1, #63, %l[below]; cbz %1, %l[zero]",
                    "slli %0, %1, 1; bltz %1, %l[below]; beqz %1, %l[zero]")
               : "=&r"(twice) : "r"(x) : "cc" : below, zero);
  return twice;
below:
  return twice - 1;
zero:
  return 100;
}

__attribute__((noinline)) static long survives_clobbers(long a, long b) {
  __asm__ volatile(PICK("xorl %%ebx, %%ebx; xorl %%edi, %%edi; movq $-1, %%r12", "mov x19, xzr; mov x0, xzr; mov x30, xzr", "li s1, 0; li a0, 0; li ra, 0")
                   : : : PICK("rbx", "x19", "s1"), PICK("rdi", "x0", "a0"), PICK("r12", "lr", "ra"), "cc");
  return a - b;
}

static long process_id(void) {
  register long number __asm__(PICK("rax", "x8", "a7")) = PICK(39, 172, 172);
  register long result __asm__(PICK("rax", "x0", "a0"));
  __asm__ volatile(PICK("syscall", "svc #0", "ecall") : "=r"(result) : "r"(number) : "memory", PICK("rcx", "x1", "a1"), PICK("r11", "x2", "a2"));
  return result;
}
int getpid(void);

int main(void) {
  CHECK(triple(5) == 15 && listed.function(2) == 6 && listed.number == 96 && listed.ones[1] == 1 && listed.text[1] == '\t');
  CHECK(sum_to(10) == 55 && sign(4) == 8 && sign(-4) == -9 && sign(0) == 100);
  CHECK(survives_clobbers(sum_to(4), 3) + sum_to(2) == 10 && process_id() == getpid());
  int cell = 5, loaded;
  __asm__(PICK("movl %1, %0; addl %2, %0; movl %0, %1", "ldr %w0, %1; add %w0, %w0, %2; str %w0, %1", "lw %0, %1; addiw %0, %0, %2; sw %0, %1")
          : "=&r"(loaded), "+m"(cell) : "i"(37));
  CHECK(cell == 42 && loaded == 42);
  double real = 1.5;
  __asm__(PICK("addsd %0, %0", "fadd %d0, %d0, %d0", "fadd.d %0, %0, %0") : PICK("+x", "+w", "+f")(real));
  CHECK(real == 3);
#ifdef __x86_64__
  unsigned a, b, c, d;
  __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "0"(1), "2"(0));
  CHECK(d >> 26 & 1);
  unsigned long low, high, chosen = 1;
  __asm__("mulq %3" : "=a"(low), "=d"(high) : "%0"(-1ul), "rm"(16ul) : "cc");
  __asm__("cmp %1, %2\ncmova %3, %0" : "+r"(chosen) : "r"(cell), "r"(50), "r"(high));
  CHECK(low == -16ul && chosen == 15);
  _Bool carried;
  __asm__("lock; addl %2, %1" : "=@ccc"(carried), "+m"(cell) : "ir"(-1));
  CHECK(carried && cell == 41);
  __asm__(".intel_syntax noprefix\nmov eax, dword ptr [rdi]\nlea rax, [rax + rax * 4 + 3]\n.att_syntax" : "=a"(low) : "D"(&cell) : "memory");
  CHECK(low == 208);
  char copy[4], *to = copy;
  const char *from = "abc";
  low = 4;
  __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(low) : : "memory");
  CHECK(copy[2] == 'c' && to == copy + 4);
#endif
  return 0;
}
