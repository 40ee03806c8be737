// Modelled on llvm/llvm-project#91780: a reduction over a fixed-size frame, with a store before it and one after.
// -O3 unrolls the loop fully before loop-vectorize sees it, and the chain of operations stays scalar.
#include <stdint.h>

struct frame { uint16_t words[48], parity; };

void seal_frame(struct frame *frame) {
  frame->words[5]++;
  uint16_t parity = 0xffff;
  for (int word = 0; word < 48; word++)
    parity ^= frame->words[word];
  frame->parity = parity;
}
