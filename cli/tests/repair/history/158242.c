// Modelled on llvm/llvm-project#158242: a long switch is only arithmetic on its operand.
// Unless it is converted before inlining, it looks too costly to inline and the caller's test is not folded.
#define SLOT(n) case n: return 8 * (n) + 4;
#define FOUR(n) SLOT(n) SLOT(n + 1) SLOT(n + 2) SLOT(n + 3)
#define SIXTEEN(n) FOUR(n) FOUR(n + 4) FOUR(n + 8) FOUR(n + 12)

unsigned slot_offset(unsigned slot) {
  switch (slot) {
    SIXTEEN(0) SIXTEEN(16) SIXTEEN(32) SIXTEEN(48)
    SIXTEEN(64) SIXTEEN(80) SIXTEEN(96) SIXTEEN(112)
  }
  __builtin_unreachable();
}

_Bool slot_is_aligned(unsigned slot) { return slot_offset(slot) % 4 == 0; }
