// Quicksort and insertion sort through a comparison function.
#include "corpus.h"

enum { N = 1500 };
typedef int (*order)(unsigned, unsigned);
static unsigned keys[N];

static int ascending(unsigned a, unsigned b) { return a < b; }
static int by_low_byte(unsigned a, unsigned b) { return (a & 255) < (b & 255); }

static void swap(unsigned *a, unsigned *b) {
  unsigned kept = *a;
  *a = *b;
  *b = kept;
}

static void insertion(unsigned *v, int n, order before) {
  for (int i = 1; i < n; i++)
    for (int j = i; j > 0 && before(v[j], v[j - 1]); j--)
      swap(&v[j], &v[j - 1]);
}

static void quicksort(unsigned *v, int n, order before) {
  if (n < 10) {
    insertion(v, n, before);
    return;
  }
  swap(&v[n / 2], &v[n - 1]);
  int low = 0;
  for (int i = 0; i < n - 1; i++)
    if (before(v[i], v[n - 1]))
      swap(&v[i], &v[low++]);
  swap(&v[low], &v[n - 1]);
  quicksort(v, low, before);
  quicksort(v + low + 1, n - low - 1, before);
}

int main(void) {
  uint32_t state = opaque(10), sum = 0;
  for (int round = 0; round < 14; round++) {
    for (int i = 0; i < N; i++)
      keys[i] = draw(&state);
    quicksort(keys, N, ascending);
    quicksort(keys, N, by_low_byte);
    sum = mix(sum, keys[round * 100]);
  }
  return report(sum);
}
