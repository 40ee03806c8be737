// Recursion: in tail position, with an accumulator, mutual, and as a tree.
#include "corpus.h"

static unsigned gcd(unsigned a, unsigned b) { return b == 0 ? a : gcd(b, a % b); }

static unsigned product(unsigned n) { return n < 2 ? 1 : (2 * n + 1) * product(n - 1); }

static unsigned paths(int across, int down) {
  if (across == 0 || down == 0)
    return 1;
  return paths(across - 1, down) + paths(across, down - 1);
}

static unsigned after_odd(unsigned n, unsigned steps);

static unsigned collatz(unsigned n, unsigned steps) {
  if (n == 1)
    return steps;
  return n % 2 ? after_odd(3 * n + 1, steps + 1) : collatz(n / 2, steps + 1);
}

static unsigned after_odd(unsigned n, unsigned steps) { return collatz(n / 2, steps + 1); }

int main(void) {
  uint32_t state = opaque(5), sum = paths(opaque(10), opaque(10));
  for (unsigned i = 1; i < 4000; i++) {
    unsigned first = draw(&state);
    sum = mix(sum, gcd(first, draw(&state)));
    sum = mix(sum, product(i % 40) + collatz(i, 0));
  }
  return report(sum);
}
