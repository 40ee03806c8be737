/* What a step does to one function here reaches others: by inlining, by attributes, and through a global. */
#include <stdio.h>

static int scale = 3;

static int clamp(int x, const int *limit) { return x > *limit ? *limit : x; }

__attribute__((noinline)) static int weigh(const int *cell) { return *cell * scale; }

int total(const int *cells, int count) {
  int sum = 0, limit = 40;
  for (int i = 0; i < count; i++)
    sum += clamp(cells[i], &limit) + weigh(cells) + weigh(cells);
  return sum;
}

int main(void) {
  int cells[50], sum = 0;
  for (int round = 0; round < 2000; round++) {
    for (int i = 0; i < 50; i++)
      cells[i] = i ^ round;
    sum += total(cells, round % 50);
  }
  printf("%d\n", sum);
}
