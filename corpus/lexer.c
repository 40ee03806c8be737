// A state machine over text: branches to thread, and switches that become tables.
#include "corpus.h"

enum kind { SPACE, DIGIT, LETTER, SIGN };
static char text[2048];

static enum kind kind_of(char c) {
  if (c == ' ' || c == '\n' || c == '\t')
    return SPACE;
  if (c >= '0' && c <= '9')
    return DIGIT;
  if ((c >= 'a' && c <= 'z') || c == '_')
    return LETTER;
  return SIGN;
}

const char *name_of(enum kind kind) {
  switch (kind) {
  case SPACE: return "space";
  case DIGIT: return "number";
  case LETTER: return "word";
  case SIGN: return "operator";
  }
  return "unknown";
}

uint32_t tokens(const char *at) {
  uint32_t sum = 0, value = 0;
  enum kind state = SPACE;
  for (; *at; at++) {
    enum kind kind = kind_of(*at);
    int ends = 0;
    if (kind != state && !(state == LETTER && kind == DIGIT))
      ends = 1;
    if (ends) {
      sum = sum * 31 + value + name_of(state)[1];
      value = 0;
      state = kind;
    }
    if (state == DIGIT)
      value = value * 10 + (*at - '0');
    else if (state == LETTER)
      value++;
  }
  return sum;
}

int main(void) {
  static const char alphabet[] = "abcxyz_ 0189 +*\n";
  uint32_t state = opaque(7), sum = 0;
  for (unsigned i = 0; i + 1 < sizeof text; i++)
    text[i] = alphabet[draw(&state) >> 20];
  for (int round = 0; round < 120; round++)
    sum = mix(sum, tokens(text + round));
  return report(sum);
}
