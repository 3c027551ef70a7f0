/* Values that outlive a longjmp, classes of floats, and division by every small constant. */
#include <float.h>
#include <math.h>
#include <setjmp.h>

static jmp_buf place;
static volatile int seed = 3;

__attribute__((noinline)) static void leave(long sum) { longjmp(place, sum != 0); }

__attribute__((noinline)) static long after_longjmp(void) {
  long a = seed, b = a * 3, c = b * 5, d = c * 7, e = d * 11, f = e * 13, g = f * 17, h = g * 19;
  if (setjmp(place)) return a + b + c + d + e + f + g + h;
  for (int i = 0; i < seed; i++) leave((a + i) ^ (b + seed) ^ (c + seed) ^ (d + seed) ^ (e + seed) ^ (f + seed) ^ (g + seed) ^ (h + seed));
  return 0;
}

#define DIVIDES(T, D) \
  for (unsigned i = 0; i < sizeof samples / sizeof *samples; i++) { \
    volatile T divisor = (T)(D); \
    T x = (T)samples[i]; \
    if ((T)(x / (T)(D)) != (T)(x / divisor) || (T)(x % (T)(D)) != (T)(x % divisor)) return 3; \
  }
#define ALL_TYPES(D) \
  DIVIDES(signed char, D) DIVIDES(unsigned short, D) DIVIDES(int, D) DIVIDES(unsigned, D) DIVIDES(long, D) DIVIDES(unsigned long, D)

static volatile long samples[] = {0, 1, -1, 6, 7, -7, 99, 127, -128, 65535, 0x7fffffff, -0x7fffffff - 1, 0xfffffffe, 0x7fffffffffffffff, -0x7fffffffffffffff - 1, 0x123456789abcdef};

int main(void) {
  if (after_longjmp() != 3 + 9 + 45 + 315 + 3465 + 45045 + 765765 + 14549535) return 1;
  volatile double values[] = {0.0, -DBL_MIN / 2, DBL_MIN, -INFINITY, NAN};
  const int classes[] = {FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_INFINITE, FP_NAN};
  for (int i = 0; i < 5; i++) {
    if (fpclassify(values[i]) != classes[i] || !!isfinite(values[i]) != (i < 3) || !!isnormal(values[i]) != (i == 2)) return 2;
  }
  ALL_TYPES(3) ALL_TYPES(7) ALL_TYPES(-7) ALL_TYPES(10) ALL_TYPES(14) ALL_TYPES(-16) ALL_TYPES(641) ALL_TYPES(1000000007)
  ALL_TYPES(0x7ffffffd) ALL_TYPES(0x80000001) ALL_TYPES(0x7ffffffffffffffd) ALL_TYPES(0x8000000000000003)
  return 0;
}
