// Every function survives -O3, so each meets every pass of the pipeline once.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char unused[] = "gone";
int total;

int length(const char *text) { return (int)strlen(text) + (int)sizeof unused; }

void greet(void) { printf("hello\n"); }

int scratch(int value) {
  int *cell = malloc(sizeof *cell);
  *cell = value * 3;
  int result = *cell > 9 ? *cell : 9;
  free(cell);
  return result;
}

void add(const int *values, int count) {
  for (int i = 0; i < count; i++) total += values[i] * length("four");
}

// Once the test is folded, only they refer to each other, which leaves them for globaldce.
static const void *const first[2], *const second[2] = {first, "b"}, *const first[2] = {second, "a"};

const void *never(unsigned value) { return value % 2 > 1 ? first : NULL; }
