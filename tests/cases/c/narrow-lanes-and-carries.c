// Loops that are vectorized in wide lanes, and sums with carries, each beside a scalar copy that is not optimised.
#include <stdint.h>
#include <string.h>

typedef unsigned __int128 u128;
enum { N = 67, LIMBS = 9 };
union data { uint8_t u8[4 * N]; int8_t s8[4 * N]; uint16_t u16[2 * N]; int16_t s16[2 * N]; uint32_t u32[N]; uint64_t u64[LIMBS]; };
typedef void kernel(union data *restrict, const union data *, const union data *);

#define BOTH(name, ...)                                                                                                    \
  __attribute__((noinline)) static void name(union data *restrict r, const union data *a, const union data *b) { __VA_ARGS__; } \
  __attribute__((optnone)) static void name##_plain(union data *restrict r, const union data *a, const union data *b) { __VA_ARGS__; }
#define EACH(name, ...) BOTH(name, for (int i = 0; i < N; i++) __VA_ARGS__)

EACH(average8, r->u8[i] = (a->u8[i] + b->u8[i] + 1) >> 1)
EACH(average16, r->u16[i] = (a->u16[i] + b->u16[i] + 1) >> 1)
EACH(high_signed, r->s16[i] = a->s16[i] * b->s16[i] >> 16)
EACH(high_unsigned, r->u16[i] = (uint32_t)a->u16[i] * b->u16[i] >> 16)
EACH(distance, r->u32[i] = __builtin_abs(a->u8[i] - b->u8[i]))
EACH(distances, r->u32[0] += __builtin_abs(a->u8[i] - b->u8[i]))
EACH(magnitude, r->s16[i] = a->s16[i] < 0 ? -a->s16[i] : a->s16[i], r->s8[3 * N + i] = a->s8[i] < 0 ? -a->s8[i] : a->s8[i])
EACH(short_products, r->u32[i] = (uint32_t)(a->s16[i] * b->s16[i]) + a->u8[i] * -77 + a->u16[i] * 3u * b->s8[i])
EACH(sums, r->u32[i] = (a->u8[i] + b->u8[i]) ^ (a->s8[N + i] - b->s8[N + i]) << 10 ^ (a->u8[2 * N + i] - b->u8[2 * N + i]) * 0x100001)
EACH(accumulate, r->u32[i] += a->u16[i], r->u32[i] -= (uint32_t)a->u16[N + i] * b->u16[N + i], r->u32[i] += b->u32[i] >> 3)
EACH(count_below, r->u64[0] += a->u8[i] < b->u8[i], r->u64[1] -= a->u32[i] > b->u32[i], r->u64[2] += a->u16[i] < 999)
BOTH(multiply_add, u128 carry = 0; for (int i = 0; i < LIMBS; i++) {
  carry += r->u64[i] + (u128)a->u64[i] * b->u64[0];
  r->u64[i] = carry, carry >>= 64;
})
BOTH(subtract, u128 x, y; memcpy(&x, a, 16); memcpy(&y, b, 16); x -= y; memcpy(r, &x, 16))
#ifdef __x86_64__
#define CHAIN(builtin) unsigned char carry = a->u8[0]; for (int i = 0; i < LIMBS; i++) \
  carry = builtin(carry, a->u64[i], b->u64[i], (unsigned long long *)&r->u64[i]); r->u8[8 * LIMBS] = carry
BOTH(add_chain, CHAIN(__builtin_ia32_addcarryx_u64))
static void add_chain_wide(union data *restrict r, const union data *a, const union data *b) {
  volatile u128 sum = (u128)(a->u8[0] != 0) << 64;
  for (int i = 0; i < LIMBS; i++) r->u64[i] = sum = (sum >> 64) + a->u64[i] + b->u64[i];
  r->u8[8 * LIMBS] = sum >> 64;
}
BOTH(subtract_chain, CHAIN(__builtin_ia32_subborrow_u64))
static void subtract_chain_wide(union data *restrict r, const union data *a, const union data *b) {
  volatile u128 rest = (u128)(a->u8[0] != 0) << 64;
  for (int i = 0; i < LIMBS; i++) r->u64[i] = rest = (u128)a->u64[i] - b->u64[i] - (rest >> 64 & 1);
  r->u8[8 * LIMBS] = rest >> 64 & 1;
}
#endif

#define PAIR(name) {name, name##_plain}
static kernel *const pairs[][2] = {
    PAIR(average8), PAIR(average16), PAIR(high_signed), PAIR(high_unsigned), PAIR(distance), PAIR(distances), PAIR(magnitude),
    PAIR(short_products), PAIR(sums), PAIR(accumulate), PAIR(count_below), PAIR(multiply_add), PAIR(subtract),
#ifdef __x86_64__
    PAIR(add_chain), PAIR(subtract_chain), {add_chain, add_chain_wide}, {subtract_chain, subtract_chain_wide},
#endif
};

int main(void) {
  uint32_t state = 1;
  for (int round = 0; round < 200; round++) {
    union data in[3], out[2];
    // Most rounds have long runs of extreme bytes.
    for (unsigned i = 0, byte = 0; i < sizeof in; i++) {
      state = state * 1664525 + 1013904223;
      if (round % 4 == 0) byte = state >> 24;
      else if ((state >> 8) % (round % 4 * 7) == 0) byte = "\0\xff\x80\x7f\xff\0\1\xff"[state >> 29];
      ((uint8_t *)in)[i] = byte;
    }
    for (unsigned pair = 0; pair < sizeof pairs / sizeof *pairs; pair++) {
      for (int side = 0; side < 2; side++) memcpy(&out[side], &in[2], sizeof *out), pairs[pair][side](&out[side], &in[0], &in[1]);
      if (memcmp(&out[0], &out[1], sizeof *out)) return 1 + pair;
    }
  }
  return 0;
}
