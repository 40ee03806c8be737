// An open-addressed table, with branch hints and small forced-inline helpers.
#include "corpus.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
struct table {
  struct slot {
    uint32_t key, count;
  } slots[4096];
  uint32_t size, used;
};
static struct table table;

static inline __attribute__((always_inline)) uint32_t reduce(uint32_t hash, uint32_t size) {
  return __builtin_constant_p(size) && size == 4096 ? hash & 4095 : hash % size;
}

static struct slot *find(struct table *t, uint32_t key) {
  uint32_t at = reduce(key * 2654435761u >> 7, t->size);
  while (t->slots[at].key != 0 && t->slots[at].key != key)
    if (UNLIKELY(++at == t->size))
      at = 0;
  return &t->slots[at];
}

static void count(struct table *t, uint32_t key) {
  struct slot *slot = find(t, key);
  if (UNLIKELY(slot->key == 0)) {
    slot->key = key;
    t->used++;
  }
  slot->count++;
}

int main(void) {
  uint32_t state = opaque(11), sum = 0;
  table.size = opaque(4093);
  for (int i = 0; i < 180000; i++)
    count(&table, draw(&state) % 3000 * 977 + 1);
  for (uint32_t i = 0; i < table.size; i++)
    sum = mix(sum, table.slots[i].count);
  return report(sum + table.used);
}
