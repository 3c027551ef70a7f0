#ifdef __x86_64__
typedef __float128 quad;
#else
typedef long double quad;
#endif
struct pair { long double first, second; };
long double peer_sum(int a, long double b, double c, long double d, struct pair e) { return a + b + c + e.first + e.second + d; }
quad peer_quad(quad a, int by, quad b) { return a * by + b; }
_Complex long double peer_swap(_Complex long double z) { return __builtin_complex(__imag__ z, __real__ z); }
