// Modelled on llvm/llvm-project#81271: indvars makes the bounds check of a sum loop-invariant.
// Without an unswitch after it, the check stays in the loop and the loop is not vectorised.
#include <stdio.h>

__attribute__((noinline)) unsigned checked_sum(const unsigned *items, unsigned long length, unsigned long wanted) {
  unsigned total = 0;
  for (unsigned long i = 0; i < wanted; i++) {
    if (i >= length)
      __builtin_trap();
    total += items[i];
  }
  return total;
}

static unsigned items[4096];

int main(void) {
  for (unsigned i = 0; i < 4096; i++)
    items[i] = i * 2654435761u;
  unsigned checksum = 0;
  for (unsigned round = 0; round < 400; round++)
    checksum = checksum * 31 + checked_sum(items, 4096, 4096 - round);
  printf("%u\n", checksum);
  return 0;
}
