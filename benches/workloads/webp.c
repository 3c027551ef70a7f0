/* Encodes and decodes a made-up picture, with and without loss. */
#include "sample.h"
#include "src/webp/decode.h"
#include "src/webp/encode.h"

enum { SIDE = 768 };

int main(void) {
  unsigned char *picture = sample(3 * SIDE * SIDE), *packed;
  for (int i = 0; i < 3 * SIDE * SIDE; i++) {
    int x = i / 3 % SIDE, y = i / 3 / SIDE;
    picture[i] = (x * x / 97 + y * (i % 3 + 1) / 5) * ((x / 64 + y / 48) % 3) + picture[i] % 4;
  }
  for (int quality = 40; quality <= 100; quality += 30) {
    int width, height;
    size_t size = quality < 100 ? WebPEncodeRGB(picture, SIDE, SIDE, 3 * SIDE, quality, &packed)
                                : WebPEncodeLosslessRGB(picture, SIDE, SIDE / 2, 3 * SIDE, &packed);
    unsigned char *back = WebPDecodeRGB(packed, size, &width, &height);
    if (!back) return 1;
    report(quality, packed, size);
    report(quality, back, 3 * width * height);
  }
  return 0;
}
