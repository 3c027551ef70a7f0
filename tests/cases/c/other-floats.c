// long double, fp128, half, bfloat and wide integers: arithmetic, comparison, conversion and calls.
#include <math.h>
#include <stdio.h>
#include <string.h>
#define CHECK(c) if (!(c)) return fprintf(stderr, "line %d\n", __LINE__), 1
#define APART __attribute__((noinline))
#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif
struct pair { long double first, second; };
long double peer_sum(int, long double, double, long double, struct pair);
quad peer_quad(quad, int, quad);
_Complex long double peer_swap(_Complex long double);

#define EXERCISE(T, name) APART static int name(void) { \
  volatile T a = 6.5, b = -2, zero = 0; \
  volatile int small = -37; volatile unsigned long large = 1ul << 14; \
  T nan = zero / zero; \
  CHECK(a + b == 4.5 && a - b == 8.5 && a * b == -13 && a / b == -3.25 && -a == -6.5); \
  CHECK(b < a && b <= a && a > b && a >= a && a != b && !(a < a)); \
  CHECK(!(nan == nan) && nan != nan && !(nan < a) && !(nan >= a) && __builtin_isnan(nan) && !__builtin_isnan(a)); \
  CHECK(__builtin_isinf(a / zero) && __builtin_signbit(b) && !__builtin_signbit(a)); \
  CHECK((int)a == 6 && (long)b == -2 && (unsigned long)a == 6 && (signed char)b == -2); \
  CHECK((T)small == -37 && (T)large == 16384 && (float)a == 6.5f && (double)b == -2 && (long double)a == 6.5l); \
  CHECK((small < 0 ? a : b) == 6.5); \
  T sum = 0; \
  for (int turn = small; turn < -30; turn++) sum += a; \
  CHECK(sum == 45.5); \
  return 0; }
EXERCISE(long double, extended)
EXERCISE(quad, quadruple)
EXERCISE(_Float16, half)
EXERCISE(__bf16, brain)

APART _Float16 scale(_Float16 a, int by, _Float16 b) { return a * by + b; }

int main(void) {
  if (extended() || quadruple() || half() || brain()) return 1;
  volatile long double one = 1, tiny = 0x1p-60l;
  volatile unsigned long most = -1ul;
  volatile __int128 wide = -((__int128)1 << 100);
  CHECK(one + tiny > 1 && (double)(one + tiny) == 1 && (unsigned long)(long double)most == most);
  CHECK((long double)wide == -0x1p100l && (__int128)(one * 0x1p90l) == (__int128)1 << 90);
  CHECK(sqrtl(one * 16) == 4 && fabsl(-one) == 1 && floorl(one * 2.5) == 2 && copysignl(one, -tiny) == -1 && fmal(one, 2, 3) == 5);
  CHECK(fmaxl(one, tiny) == 1 && fmodl(one * 7, 4) == 3 && lrintl(one * 2.5) == 2);
  CHECK(peer_sum(1, one, 3, tiny, (struct pair){4, 5}) == 14 + tiny && peer_quad(one, 3, tiny) == 3 + (quad)tiny);
  _Complex long double swapped = peer_swap(__builtin_complex((long double)one, (long double)tiny));
  CHECK(__real__ swapped == tiny && __imag__ swapped == 1);
  volatile double between = 1 + 0x1p-11 + 0x1p-40;
  CHECK((_Float16)between == (_Float16)(1 + 0x1p-10) && scale(one, 3, 0.5) == 3.5);
  char text[40];
  sprintf(text, "%d %.2Lf %.1f", 1, one * 2.25, 3.5);
  CHECK(!strcmp(text, "1 2.25 3.5"));
  volatile unsigned _BitInt(300) huge = ((unsigned _BitInt(300))12345 << 250) + 77, divisor = (unsigned _BitInt(300))1 << 250;
  volatile _BitInt(200) negative = -((_BitInt(200))1 << 150) - 5, part = (_BitInt(200))1 << 70;
  CHECK(huge / divisor == 12345 && huge % divisor == 77 && negative / part == -((_BitInt(200))1 << 80) && negative % part == -5);
  CHECK((double)divisor == 0x1p250 && (_BitInt(200))(-between * 0 - 0x1p150) == negative + 5);
  return 0;
}
