/* Compresses and restores 3 MB at two block sizes. */
#include "sample.h"
#include "bzlib.h"

int main(void) {
  unsigned size = 3 << 20;
  char *text = (char *)sample(size), *packed = malloc(2 * size), *back = malloc(size);
  for (int level = 1; level <= 9; level += 8) {
    unsigned packed_size = 2 * size, back_size = size;
    if (BZ2_bzBuffToBuffCompress(packed, &packed_size, text, size, level, 0, 0)) return 1;
    if (BZ2_bzBuffToBuffDecompress(back, &back_size, packed, packed_size, 0, 0) || memcmp(text, back, size)) return 2;
    report(level, (unsigned char *)packed, packed_size);
  }
  return 0;
}
