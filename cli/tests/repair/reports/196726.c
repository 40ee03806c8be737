// Modelled on llvm/llvm-project#196726: a loop reads a short repeating pattern and is vectorised for short counts only.
// -O3 keeps a vector loop that can never be entered, because no correlated-propagation follows loop-vectorize.
#include <stdint.h>

void tile_pattern(uint16_t *restrict out, const uint16_t *restrict pattern, uint64_t count) {
  for (uint64_t i = 0; i < count; i++)
    out[i] = pattern[i % 8] + 1;
}
