// A stack machine: one switch in a loop, with its state in a struct.
#include "corpus.h"

enum op { PUSH, LOAD, STORE, ADD, MULTIPLY, XOR, SHIFT, DUPLICATE, LOOP, HALT };
struct machine {
  uint32_t stack[8], slots[2];
  int top, next;
};

static void push(struct machine *m, uint32_t value) { m->stack[m->top++] = value; }
static uint32_t pop(struct machine *m) { return m->stack[--m->top]; }

uint32_t run(const unsigned char *code, uint32_t rounds) {
  struct machine m = {{0}, {rounds, 1}, 0, 0};
  for (;;) {
    uint32_t right;
    switch (code[m.next++]) {
    case PUSH: push(&m, code[m.next++]); break;
    case LOAD: push(&m, m.slots[code[m.next++]]); break;
    case STORE: m.slots[code[m.next++]] = pop(&m); break;
    case ADD: right = pop(&m); push(&m, pop(&m) + right); break;
    case MULTIPLY: right = pop(&m); push(&m, pop(&m) * right); break;
    case XOR: right = pop(&m); push(&m, pop(&m) ^ right); break;
    case SHIFT: push(&m, pop(&m) >> code[m.next++]); break;
    case DUPLICATE: push(&m, m.stack[m.top - 1]); break;
    case LOOP: m.next = --m.slots[0] ? code[m.next] : m.next + 1; break;
    default: return m.slots[1];
    }
  }
}

int main(void) {
  unsigned char code[] = {LOAD, 1, PUSH, 0, MULTIPLY, LOAD, 0, ADD, DUPLICATE, SHIFT, 7, XOR, STORE, 1, LOOP, 0, HALT};
  code[3] = (unsigned char)opaque(33);
  return report(run(code, opaque(40000)));
}
