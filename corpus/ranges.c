// Checks that earlier checks imply, and divisions whose operands have known ranges.
#include "corpus.h"
#include <stdlib.h>

enum { N = 300 };
static int data[N];

static int at(const int *v, unsigned length, unsigned index) {
  if (index >= length)
    abort();
  return v[index];
}

int window(const int *v, unsigned length, unsigned from, unsigned to) {
  int total = 0;
  if (to > length || from >= to)
    return 0;
  for (unsigned i = from; i < to; i++) {
    if (i >= length)
      abort();
    total += v[i] - at(v, length, from) / 2;
  }
  return total;
}

int bucket(int value) {
  if (value < 0 || value > 9999)
    return -1;
  if (value > 20000)
    return -2;
  return value / 100 + value % 7;
}

unsigned digit_sum(unsigned value, unsigned base) {
  unsigned total = 0;
  while (value) {
    unsigned rest = value / base;
    if (rest & 1)
      total += value % base;
    value = rest;
  }
  return total;
}

int main(void) {
  uint32_t state = opaque(16), sum = 0;
  for (int round = 0; round < 32000; round++) {
    unsigned from = draw(&state) % N;
    data[from] = bucket((int)(draw(&state) % 11000) - 500);
    sum = mix(sum, window(data, opaque(N), from, from + 24));
    sum += digit_sum(sum, opaque(10));
  }
  return report(sum);
}
