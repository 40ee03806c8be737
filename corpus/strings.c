// String routines, and library calls that simplify once their arguments are known.
#include "corpus.h"
#include <string.h>

static char line[256];

static int occurrences(const char *text, const char *word) {
  int found = 0;
  for (size_t i = 0; i + strlen(word) <= strlen(text); i++)
    found += memcmp(text + i, word, strlen(word)) == 0;
  return found;
}

static void reverse(char *text) {
  for (char *end = text + strlen(text) - 1; text < end; text++, end--) {
    char kept = *text;
    *text = *end;
    *end = kept;
  }
}

int keyword(const char *word) {
  if (strcmp(word, "ab") == 0)
    return 1;
  if (strncmp(word, "ca", 2) == 0)
    return 2;
  return strchr("bd", word[0]) ? 3 : 0;
}

int main(void) {
  uint32_t state = opaque(9), sum = 0;
  for (int round = 0; round < 1000; round++) {
    char copy[sizeof line];
    int length = opaque(200);
    for (int i = 0; i < length; i++)
      line[i] = (char)('a' + (draw(&state) >> 22));
    strcpy(copy, line);
    strcat(copy, "abba");
    reverse(copy);
    sum = mix(sum, occurrences(copy, "abba"));
    for (int i = 0; i < length; i += 2)
      sum += keyword(line + i);
  }
  return report(sum);
}
