// Floating point: library calls, small integers held in doubles, and two-lane vectors.
#include "corpus.h"
#include <math.h>

// Every product here is exact, so fusing a multiply with an add cannot change the checksum.
typedef double pair __attribute__((vector_size(16)));
enum { N = 256 };
static double xs[N], ys[N];

int blend(uint8_t a, uint8_t b) { return (int)((double)a + (double)b + 3.0); }

double cross(const pair *a, const pair *b) {
  pair sum = *a + *b;
  return (*a)[0] * (*b)[0] + ((*a)[1] + sum[1]);
}

void axpy(double *y, const double *x, double a, int n) {
  for (int i = 0; i < n; i++)
    y[i] = a * x[i] - y[i];
}

double length(double x, double y) {
  // Called for its effect on errno alone.
  (void)sqrt(x + 1.0);
  return sqrt(x * x + y * y) / 4.0;
}

int main(void) {
  uint32_t state = opaque(19), sum = 0;
  for (int round = 0; round < 500; round++) {
    int n = opaque(N);
    for (int i = 0; i < n; i++)
      xs[i] = blend((uint8_t)draw(&state), (uint8_t)i);
    axpy(ys, xs, 0.5, n);
    for (int i = 0; i < n; i++) {
      pair a = {xs[i], 2.0}, b = {fabs(ys[i]), 1.0};
      sum = mix(sum, (uint32_t)(length(xs[i], ys[i]) + cross(&a, &b)));
    }
  }
  return report(sum);
}
