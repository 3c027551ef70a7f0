// Vectors cross calls to and from gcc's code: in registers, on the stack, and kept over a call.
typedef int Four __attribute__((vector_size(16)));
typedef int Eight __attribute__((vector_size(32)));

#define NINE(T) T a, T b, T c, T d, T e, T f, T g, T h, T i
Four peer_four(NINE(Four));
Eight peer_eight(NINE(Eight));
Four own_four(NINE(Four)) { return a - b + h * i; }
#ifdef __AVX__
Eight own_eight(NINE(Eight)) { return a - b + h * i; }
#endif

volatile int one = 1;

int main(void) {
  Four x = (Four){1, 2, 3, 4} * one;
  Four y = peer_four(x, x + 1, x, x, x, x, x, x + 2, x + 3) + x;
  for (int n = 1; n <= 4; n++)
    if (y[n - 1] != (n + 1) * n + 1 + n) return 1;
#ifdef __AVX__
  Eight u = (Eight){1, 2, 3, 4, 5, 6, 7, 8} * one;
  Eight v = peer_eight(u, u + 1, u, u, u, u, u, u + 2, u + 3) + u;
  for (int n = 1; n <= 8; n++)
    if (v[n - 1] != (n + 1) * n + 1 + n) return 2;
#endif
  return 0;
}
