// Work across functions: constant globals and arguments, unused arguments, dead functions.
#include "corpus.h"

static int tracing;
static unsigned modulus = 8191;
static unsigned calls;
static const unsigned short primes[] = {2, 3, 5, 7, 11, 13, 17, 19};
static const unsigned short steps[] = {2, 3, 5, 7, 11, 13, 17, 19};

static void trace(unsigned value) { printf("%u\n", value); }

__attribute__((noinline)) static unsigned scale(const unsigned *value, unsigned factor, unsigned unused) {
  (void)unused;
  calls++;
  return *value * factor % modulus;
}

__attribute__((noinline)) static unsigned weight(unsigned n) { return primes[n % 8] * steps[n / 8 % 8]; }

static unsigned twice(unsigned n) { return 2 * n; }
static unsigned square(unsigned n) { return n * n; }
static unsigned (*finish)(unsigned) = twice;

static unsigned pick(const unsigned *preferred, unsigned fallback) { return preferred ? *preferred : fallback; }

unsigned choose(const unsigned *preferred, unsigned n) {
  if (!preferred || n == 1)
    return pick(preferred, n);
  return n / 3;
}

int main(void) {
  uint32_t sum = opaque(17);
  unsigned rounds = opaque(130000);
  for (unsigned i = 0; i < rounds; i++) {
    unsigned value = sum + weight(rounds) + weight(i);
    if (tracing)
      trace(value);
    if (i == rounds / 2)
      finish = square;
    sum += finish(scale(&value, 12, i * i)) + choose(i % 3 ? &value : NULL, i % 4);
  }
  return report(sum);
}
