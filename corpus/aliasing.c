// Pointers that only alias analysis tells apart: by type, by restrict and by field.
#include "corpus.h"

enum { N = 512 };
struct view {
  float *data;
  int length;
  int shift;
};
static float samples[N];
static int counts[N], weights[N];

__attribute__((noinline)) void fill(struct view *view, const int *source) {
  for (int i = 0; i < view->length; i++)
    view->data[i] = (float)(source[i] >> view->shift);
}

__attribute__((noinline)) void accumulate(int *restrict total, const int *restrict values, int n) {
  for (int i = 0; i < n; i++)
    *total += values[i] & 255;
}

// Here the pointers may really overlap, and in one call they do.
__attribute__((noinline)) void add_scaled(int *to, const int *from, const int *scale, int n) {
  for (int i = 0; i < n; i++)
    to[i] = (to[i] + from[i] * *scale) & 1023;
}

int main(void) {
  uint32_t state = opaque(3), sum = 0;
  for (int i = 0; i < N; i++)
    weights[i] = draw(&state) % 1024;
  struct view view = {samples, opaque(N), opaque(2)};
  for (int round = 0; round < 1600; round++) {
    int total = 0, scale = round % 7 + 1;
    add_scaled(counts, weights, round % 8 ? &scale : &counts[5], opaque(N));
    fill(&view, counts);
    accumulate(&total, counts, opaque(N));
    sum = mix(sum, total + (int)samples[round % N]);
  }
  return report(sum);
}
