// Modelled on llvm/llvm-project#49896: a fixed-width inner loop over pointers that may overlap.
// -O3 unrolls it fully and leaves it scalar; loop-vectorize would guard it with an overlap check, at a cost in size.
#include <stdint.h>

void fade_tiles(uint8_t *screen, const uint16_t *light, long tiles, long pitch) {
  for (long tile = 0; tile < tiles; tile++)
    for (int x = 0; x < 16; x++)
      screen[tile * pitch + x] = (uint16_t)(light[tile * 16 + x] * 3 + 64) >> 7;
}
