/* Encodes and decodes twenty seconds of made-up sound at a rate for speech and at one for music. */
#include "opus.h"
#include "sample.h"
#include <math.h>

enum { RATE = 48000, FRAME = 960, FRAMES = 1000 };

int main(void) {
  static unsigned char packed[FRAMES * 400];
  static opus_int16 sound[FRAMES * FRAME], back[FRAMES * FRAME];
  unsigned char *noise = sample(FRAMES * FRAME);
  for (int i = 0; i < FRAMES * FRAME; i++) sound[i] = 6000 * sin(i * (0.03 + 0.01 * (i / 9000 % 7))) * sin(i * 0.0004) + 9 * noise[i];
  for (int bitrate = 16000; bitrate < 100000; bitrate *= 6) {
    int error, size = 0;
    OpusEncoder *encoder = opus_encoder_create(RATE, 1, bitrate < 20000 ? OPUS_APPLICATION_VOIP : OPUS_APPLICATION_AUDIO, &error);
    OpusDecoder *decoder = opus_decoder_create(RATE, 1, &error);
    opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bitrate));
    for (int at = 0; at < FRAMES * FRAME; at += FRAME) {
      int length = opus_encode(encoder, sound + at, FRAME, packed + size, 400);
      if (length < 0 || opus_decode(decoder, packed + size, length, back + at, FRAME, 0) != FRAME) return 1;
      size += length;
    }
    report(bitrate, packed, size);
    report(bitrate, (unsigned char *)back, sizeof back);
  }
  return 0;
}
