// Repeated expressions and loads, sums to regroup, and constants that flow round a loop.
#include "corpus.h"

enum { N = 128 };
struct shape {
  unsigned width, height, depth;
};
static struct shape shapes[N];

unsigned surface(const struct shape *s, unsigned *largest) {
  unsigned area = 0;
  if (s->width > s->height)
    area = s->width * s->height;
  else
    *largest = s->height;
  area += s->height * s->width + s->width * s->depth;
  return area + s->depth * s->width + s->height * s->depth;
}

unsigned regroup(unsigned a, unsigned b, unsigned c) {
  unsigned first = (a + 5) + (b + 7) + c;
  unsigned second = (c + b) + a;
  return (first ^ second) + a * b + a * c - (b + 0) * 1;
}

unsigned settle(unsigned value, int rounds) {
  unsigned mode = 1, history = 0;
  for (int i = 0; i < rounds; i++) {
    if (mode != 1)
      mode = value / (mode | 1);
    history = history * 3 + value;
    value = value * 5 + mode;
  }
  return value;
}

int main(void) {
  uint32_t state = opaque(18), sum = 0;
  for (int round = 0; round < 900; round++) {
    unsigned largest = 0;
    for (int i = 0; i < N; i++) {
      shapes[i].width = draw(&state) & 255;
      shapes[i].height = shapes[i].depth + (shapes[i].width & 15);
      shapes[i].depth = settle(sum, opaque(3)) & 127;
      unsigned area = surface(&shapes[i], &largest);
      sum += regroup(area, largest, sum);
    }
  }
  return report(sum);
}
