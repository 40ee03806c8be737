// A five-point stencil, and a recurrence whose store feeds the next iteration's load.
#include "corpus.h"

enum { W = 64, H = 48 };
static unsigned front[H][W], back[H][W];

void blur(unsigned (*restrict to)[W], unsigned (*restrict from)[W], int height) {
  for (int y = 1; y < height - 1; y++)
    for (int x = 1; x < W - 1; x++)
      to[y][x] = (4 * from[y][x] + from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 8;
}

void sweep(unsigned *row, const unsigned *source, long width) {
  for (long x = 0; x < width - 1; x++)
    row[x + 1] = (row[x] + source[x] * 3) & 0xffff;
}

int main(void) {
  uint32_t state = opaque(2), sum = 0;
  for (int y = 0; y < H; y++)
    for (int x = 0; x < W; x++)
      front[y][x] = draw(&state) & 0xffff;
  for (int step = 0; step < 260; step++) {
    blur(back, front, opaque(H));
    blur(front, back, opaque(H));
    sweep(front[step % H], back[(step + 7) % H], opaque(W));
    sum = mix(sum, front[H / 2][step % W]);
  }
  return report(sum);
}
