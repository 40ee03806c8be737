// Loop nests over matrices: a product and a transpose.
#include "corpus.h"

enum { N = 48 };
static int a[N][N], b[N][N], c[N][N];

static void multiply(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      c[i][j] = 0;
      for (int k = 0; k < n; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
}

static void transpose_low_bits(int n) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      a[j][i] = (c[i][j] >> 3) & 63;
}

int main(void) {
  uint32_t state = opaque(1), sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      a[i][j] = draw(&state) % 64;
      b[i][j] = draw(&state) % 64;
    }
  for (int round = 0; round < 12; round++) {
    multiply(opaque(N));
    transpose_low_bits(opaque(N));
    sum = mix(sum, c[round][N - 1 - round]);
  }
  return report(sum);
}
