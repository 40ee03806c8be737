// Bit tricks that have single instructions, and bits that nothing reads.
#include "corpus.h"

static uint32_t ones(uint32_t v) {
  v = v - ((v >> 1) & 0x55555555);
  v = (v & 0x33333333) + ((v >> 2) & 0x33333333);
  return (((v + (v >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24;
}

static uint32_t width(uint32_t v) {
  uint32_t n = 0;
  for (; v; v >>= 1)
    n++;
  return n;
}

static uint32_t rotate(uint32_t v, uint32_t by) { return by == 0 ? v : (v << by) | (v >> (32 - by)); }

static uint32_t swap_bytes(uint32_t v) { return v << 24 | (v & 0xff00) << 8 | (v >> 8 & 0xff00) | v >> 24; }

static uint32_t any_flag(uint32_t v) { return ((v >> 1) | (v >> 5) | (v >> 9) | v) & 1; }

static uint8_t low_byte(uint32_t v, int16_t salt) { return (uint8_t)((v | (v * v) << 16) + (uint32_t)salt); }

static uint32_t crc(uint32_t sum, uint8_t byte) {
  sum ^= byte;
  for (int bit = 0; bit < 8; bit++)
    sum = sum & 1 ? (sum >> 1) ^ 0xedb88320 : sum >> 1;
  return sum;
}

int main(void) {
  uint32_t state = opaque(13), sum = 0;
  for (int i = 0; i < 70000; i++) {
    uint32_t v = draw(&state);
    sum += ones(v) + width(v >> 12) + any_flag(v);
    sum = crc(rotate(swap_bytes(sum), v % 32), low_byte(v, (int16_t)(i & 1023)));
  }
  return report(sum);
}
