// Modelled on llvm/llvm-project#157646: a scanner switches on a state that each arm sets to a constant.
// Without dfa-jump-threading, every character pays for the switch.
#include <stdio.h>

enum state { GAP = 1, QUOTE, WORD = 4, CLOSED };

__attribute__((noinline)) unsigned hash_tokens(const char *text) {
  enum state state = GAP;
  unsigned hash = 0;
  for (char c; (c = *text++);) {
    switch (state) {
    case GAP:
      state = c == '"' ? QUOTE : WORD;
      hash += 1;
      break;
    case WORD:
      state = c == ' ' ? GAP : WORD;
      hash += c;
      break;
    case QUOTE:
      state = c == '"' ? CLOSED : QUOTE;
      hash ^= c;
      break;
    case CLOSED:
      state = GAP;
      hash *= 3;
      break;
    }
  }
  return hash;
}

static char text[4097];

int main(void) {
  static const char line[] = "set title \"a long day\" now ";
  for (unsigned i = 0; i < 4096; i++)
    text[i] = line[i % (sizeof line - 1)];
  unsigned checksum = 0;
  for (unsigned round = 0; round < 128; round++)
    checksum = checksum * 31 + hash_tokens(text + round);
  printf("%u\n", checksum);
  return 0;
}
