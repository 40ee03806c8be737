// Modelled on llvm/llvm-project#221257: the high word of a 64x64 multiply, written in 32-bit halves.
// -O3 misses the single wide multiply, because the sum takes the shape that aggressive-instcombine
// knows only after reassociate has run.
#include <stdint.h>

uint64_t high_word(uint64_t a, uint64_t b) {
  uint64_t a0 = (uint32_t)a, a1 = a >> 32;
  uint64_t b0 = (uint32_t)b, b1 = b >> 32;
  uint64_t cross = a1 * b0;
  uint64_t middle = (a0 * b0 >> 32) + a0 * b1 + cross;
  uint64_t wrapped = middle < cross ? UINT64_C(1) << 32 : 0;
  return (middle >> 32) + wrapped + a1 * b1;
}
