// Loops that are really memset, memcpy or a formula, and loops whose work is unused.
#include "corpus.h"

enum { N = 96 };
static unsigned source[N], copy[N];

void clear(unsigned *v, long n) {
  long i = 0;
  do
    v[i] = 0;
  while (++i < n);
}

void duplicate(unsigned *restrict to, const unsigned *restrict from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i];
}

unsigned triangle(int n) {
  unsigned total = 0, unused = 1;
  for (int i = 0; i < n; i++)
    total += i;
  for (int i = 0; i < n; i++)
    unused = unused * 5 + i;
  (void)unused;
  return total;
}

unsigned horner(unsigned x) {
  static const unsigned coefficients[] = {3, 0, 1, 7, 0, 2};
  unsigned value = 0;
  for (int i = 0; i < 6; i++)
    value = value * x + coefficients[i];
  return value;
}

int main(void) {
  uint32_t sum = opaque(14);
  for (int round = 0; round < 9000; round++) {
    int n = opaque(N);
    clear(source, n);
    for (int i = round % 2; i < n; i += 2)
      source[i] = sum = horner(sum) >> 3 ^ i;
    duplicate(copy, source, n);
    sum = mix(sum, copy[round % N] + triangle(round % 50));
  }
  return report(sum);
}
