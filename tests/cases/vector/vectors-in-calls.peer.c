// Each function calls back with its arguments in the opposite order.
typedef int Four __attribute__((vector_size(16)));
typedef int Eight __attribute__((vector_size(32)));

#define NINE(T) T a, T b, T c, T d, T e, T f, T g, T h, T i
Four own_four(NINE(Four));
Four peer_four(NINE(Four)) { return own_four(i, h, g, f, e, d, c, b, a); }

#ifdef __x86_64__
__attribute__((weak, target("avx"))) Eight own_eight(NINE(Eight));
__attribute__((target("avx"))) Eight peer_eight(NINE(Eight)) { return own_eight(i, h, g, f, e, d, c, b, a); }
#endif
