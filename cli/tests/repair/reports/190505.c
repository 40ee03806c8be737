// Modelled on llvm/llvm-project#190505: four lanes make the same unsigned comparison with different limits.
// instcombine rewrites the lane whose limit is 1 as a test for zero, so -O3 misses the single vector comparison.
#include <stdint.h>

void below_limits(int32_t *restrict mask, const uint32_t *restrict level) {
  mask[0] = -(level[0] < 1);
  mask[1] = -(level[1] < 10);
  mask[2] = -(level[2] < 100);
  mask[3] = -(level[3] < 1000);
}
