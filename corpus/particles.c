// Small structs passed and returned by value, with parallel work on their fields.
#include "corpus.h"

typedef struct {
  int x, y, z, w;
} vector;
typedef struct {
  vector place, speed;
} particle;
static particle cloud[64];

static vector add(vector a, vector b) { return (vector){a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

static vector wrap(vector v) { return (vector){v.x & 4095, v.y & 4095, v.z & 4095, v.w & 4095}; }

static particle moved(particle p, const vector *force) {
  particle next = p;
  next.speed = wrap(add(p.speed, *force));
  next.place = wrap(add(p.place, next.speed));
  return next;
}

void step(particle *all, int n, vector force) {
  for (int i = 0; i < n; i++)
    all[i] = moved(all[i], &force);
}

void damp(vector *restrict to, const vector *restrict from) {
  to->x = from->x * 3 / 4;
  to->y = from->y * 3 / 4;
  to->z = from->z * 3 / 4;
  to->w = from->w * 3 / 4;
}

int main(void) {
  uint32_t state = opaque(8), sum = 0;
  for (int i = 0; i < 64; i++)
    cloud[i].speed = (vector){(int)draw(&state) % 99, i, 2 * i, 64 - i};
  for (int round = 0; round < 4000; round++) {
    vector force;
    damp(&force, &cloud[round % 64].place);
    step(cloud, opaque(64), force);
    sum = mix(sum, force.x + force.y + force.z + force.w);
  }
  return report(sum);
}
