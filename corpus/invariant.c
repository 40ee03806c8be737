// Conditions and expressions that do not change inside their loops.
#include "corpus.h"

enum { N = 400 };
static unsigned signal[N];

void filter(unsigned *values, int n, unsigned gain, unsigned bias, int mode) {
  for (int i = 0; i < n; i++) {
    unsigned offset = gain * bias + (gain ^ bias);
    if (mode > 1)
      values[i] = values[i] * gain + offset;
    else
      values[i] = (values[i] >> 1) ^ offset;
  }
}

unsigned scan(const unsigned *values, int n, int stop, int clamp) {
  unsigned total = 0;
  int i = 0;
  do {
    if (stop)
      break;
    unsigned value = values[i];
    if (clamp && value > 100000)
      value = 100000 + (value & 7);
    total += value;
  } while (++i < n);
  return total;
}

int main(void) {
  uint32_t state = opaque(4), sum = 0;
  for (int i = 0; i < N; i++)
    signal[i] = draw(&state);
  for (int round = 0; round < 3400; round++) {
    filter(signal, opaque(N), round | 1, sum & 255, opaque(round % 4));
    sum = mix(sum, scan(signal, opaque(N), opaque(round % 9 == 0), opaque(round & 1)));
  }
  return report(sum);
}
