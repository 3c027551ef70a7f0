// Aliases, ifuncs, constructors, sections, weak symbols, and calls that must not grow the stack.
#include <stdio.h>
#define CHECK(c) if (!(c)) return fprintf(stderr, "line %d\n", __LINE__), 1

int order;
__attribute__((constructor(200))) static void second(void) { order = order * 10 + 2; }
__attribute__((constructor)) static void third(void) { order = order * 10 + 3; }
__attribute__((constructor(101))) static void first(void) { order = order * 10 + 1; }

int original(int x) { return x + order; }
extern int other_name(int) __attribute__((weak, alias("original")));
extern int same_order __attribute__((alias("order")));
extern int absent(void) __attribute__((weak));
extern int absent_too __attribute__((weak, visibility("hidden")));
__attribute__((visibility("protected"))) int guarded = 4;
__attribute__((common)) int tentative;

static int chosen(int x) { return x * 2; }
static void *resolve(void) { return chosen; }
int picked(int) __attribute__((ifunc("resolve")));

__attribute__((used, retain, section("entries"))) static const int entry_a = 30;
__attribute__((used, section("entries"))) static const int entry_b = 12;
extern const int __start_entries[], __stop_entries[];

#define TEN long a, long b, long c, long d, long e, long f, long g, long h, long i, long j
__attribute__((noinline)) long odd(long n, TEN);
__attribute__((noinline)) long even(long n, TEN) {
  if (!n) return a + 2 * b + 3 * i + 4 * j;
  __attribute__((musttail)) return odd(n - 1, b, a, c, d, e, f, g, h, j, i);
}
long odd(long n, TEN) { __attribute__((musttail)) return even(n - 1, a, b, c, d, e, f, g, h, i + 1, j); }

int main(void) {
  CHECK(order == 123 && other_name(1) == 124 && same_order == 123 && guarded == 4 && !tentative);
  CHECK(!absent && !&absent_too);
  int (*volatile pointer)(int) = picked;
  CHECK(picked(4) == 8 && pointer(5) == 10);
  CHECK(__stop_entries - __start_entries == 2 && __start_entries[0] + __start_entries[1] == 42);
  CHECK(even(4000000, 1, 2, 0, 0, 0, 0, 0, 0, 3, 4) == 5 + 3 * 1000003 + 4 * 1000004);
  return 0;
}
