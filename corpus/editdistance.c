// Dynamic programming: edit distance, and a loop that vectorises only once it is split.
#include "corpus.h"

enum { N = 120 };
static unsigned char first[N], second[N];
static unsigned table[N + 1][N + 1], running[N + 1], products[N];

static unsigned least(unsigned a, unsigned b) { return a < b ? a : b; }

unsigned edit_distance(int rows, int columns) {
  for (int i = 0; i <= rows; i++)
    table[i][0] = i;
  for (int j = 0; j <= columns; j++)
    table[0][j] = j;
  for (int i = 1; i <= rows; i++)
    for (int j = 1; j <= columns; j++) {
      unsigned replace = table[i - 1][j - 1] + (first[i - 1] != second[j - 1]);
      table[i][j] = least(replace, least(table[i - 1][j], table[i][j - 1]) + 1);
    }
  return table[rows][columns];
}

__attribute__((noinline))
void summarise(unsigned *sums, unsigned *out, const unsigned *a, const unsigned *b, long n) {
  long i = 0;
#pragma clang loop distribute(enable)
  do {
    sums[i + 1] = sums[i] * 3 + a[i];
    out[i] = b[i] * b[i];
  } while (++i < n);
}

int main(void) {
  uint32_t state = opaque(20), sum = 0;
  for (int round = 0; round < 30; round++) {
    for (int i = 0; i < N; i++) {
      first[i] = draw(&state) >> 22;
      second[i] = draw(&state) >> 22;
    }
    sum = mix(sum, edit_distance(opaque(N), opaque(N)));
    for (int row = 1; row < N; row += 4)
      summarise(running, products, table[row], table[row - 1], opaque(N));
    sum = mix(sum, running[N] + products[round]);
  }
  return report(sum);
}
