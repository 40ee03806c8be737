// What the programs share: inputs that the optimiser cannot know, and a checksum.
#include <stdint.h>
#include <stdio.h>

// Returns its argument in a way that no pass can see through.
static inline int opaque(int value) {
  volatile int hidden = value;
  return hidden;
}

// The next of 2^24 pseudo-random numbers.
static inline uint32_t draw(uint32_t *state) {
  *state = *state * 1664525u + 1013904223u;
  return *state >> 8;
}

static inline uint32_t mix(uint32_t sum, uint32_t value) { return (sum ^ value) * 16777619u + 1; }

static inline int report(uint32_t sum) {
  printf("%08x\n", (unsigned)sum);
  return 0;
}
