// Copies of copies, stores that are overwritten, and aligned buffers.
#include "corpus.h"
#include <string.h>

struct packet {
  uint32_t kind, length, flags, check;
  uint32_t body[28];
};
static _Alignas(32) struct packet queue[16];

static struct packet make(uint32_t seed) {
  struct packet p;
  memset(&p, 0, sizeof p);
  p.kind = 0;
  p.flags = 0;
  p.length = 28;
  for (int i = 0; i < 28; i++)
    p.body[i] = seed + i * 40503u;
  p.kind = seed % 5;
  return p;
}

void forward(struct packet *restrict to, const struct packet *restrict from) {
  struct packet staged = *from;
  to->check = 0;
  *to = staged;
}

uint32_t seal(struct packet *packet) {
  struct packet *p = __builtin_assume_aligned(packet, 32);
  p->check = 0;
  p->flags = 1;
  for (uint32_t i = 0; i < p->length; i++)
    p->check += p->body[i] ^ p->kind;
  p->flags = 2;
  return p->check;
}

int main(void) {
  uint32_t sum = opaque(15);
  for (int i = 0; i < 50000; i++) {
    struct packet fresh = make(sum);
    forward(&queue[i % 16], &fresh);
    sum = mix(sum, seal(&queue[opaque(i / 2 % 16)]));
  }
  return report(sum);
}
