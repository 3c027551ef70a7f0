// Target intrinsics that touch memory or the processor's state, as the system's headers spell them.
#include <stdio.h>
#define CHECK(c) if (!(c)) return fprintf(stderr, "line %d\n", __LINE__), 1
int numbers[64];

#if defined(__AVX2__)
#include <immintrin.h>
__attribute__((target("rdrnd"))) static unsigned long long random_bits(void) {
  unsigned long long bits;
  while (!_rdrand64_step(&bits)) {}
  return bits;
}
static int vectors(void) {
  __m256i mask = _mm256_setr_epi32(-1, 0, -1, 0, 0, 0, 0, numbers[1] - 2), where = _mm256_loadu_si256((void *)(numbers + 8));
  __m256i gathered = _mm256_mask_i32gather_epi32(_mm256_set1_epi32(-5), numbers, where, mask, 8);
  CHECK(_mm256_extract_epi32(gathered, 1) == -5 && _mm256_extract_epi32(gathered, 2) == 20 && _mm256_extract_epi32(gathered, 7) == 30);
  __m128i by_longs = _mm_i64gather_epi32(numbers, _mm_set_epi64x(numbers[9], 3), 4);
  CHECK(_mm_extract_epi64(by_longs, 0) == (9l << 32 | 3) && _mm_extract_epi64(by_longs, 1) == 0);
  _mm256_maskstore_epi32(numbers, mask, _mm256_maskload_epi32(numbers + 40, mask));
  CHECK(numbers[0] == 40 && numbers[1] == 1 && numbers[7] == 47);
  CHECK(random_bits() && random_bits() != random_bits());
  unsigned control = _mm_getcsr();
  _mm_setcsr(control | 0x4000);
  CHECK(__builtin_flt_rounds() == 2);
  _mm_setcsr(control);
  return 0;
}
#elif defined(__aarch64__)
#include <arm_neon.h>
static int vectors(void) {
  int32x4x3_t three = vld3q_s32(numbers);
  CHECK(vgetq_lane_s32(three.val[1], 2) == 7 && vgetq_lane_s32(three.val[2], 3) == 11);
  int32x2x2_t two = vld2_s32(numbers + 4);
  CHECK(vget_lane_s32(two.val[1], 1) == 7);
  three = vld3q_lane_s32(numbers + 30, vld3q_dup_s32(numbers + 20), 2);
  CHECK(vgetq_lane_s32(three.val[1], 2) == 31 && vgetq_lane_s32(three.val[2], 3) == 22);
  vst3q_lane_s32(numbers + 50, three, 2);
  CHECK(numbers[50] == 30 && numbers[52] == 32 && numbers[53] == 53);
  int32x4x4_t four = vld1q_s32_x4(numbers + 16);
  vst4q_s32(numbers, four);
  CHECK(numbers[0] == 16 && numbers[1] == 20 && numbers[4] == 17 && numbers[15] == 31);
  return 0;
}
#else
static int vectors(void) { return 0; }
#endif

int main(void) {
  for (volatile int index = 0; index < 64; index++) numbers[index] = index;
  __builtin_prefetch(numbers, 1, 2);
  CHECK(__builtin_flt_rounds() == 1);
  return vectors();
}
