// Each function gives one part of -O3 something to do.

int total;
int table[4];

// Inlined into its only caller, and deleted.
static int sum(int *values, int length) {
  int result = 0;
  for (int i = 0; i < length; i++) result += values[i];
  return result;
}

// argpromotion changes it, and its caller with it.
__attribute__((noinline)) static int next(int *value) { return *value + 1; }

// licm keeps `total` in a register.
void count(long *restrict values, int length) {
  for (int i = 0; i < length; i++) total += values[i];
}

// One loop is unrolled fully, and the other deleted.
int four(void) {
  int result = 0;
  for (int i = 0; i < 4; i++) result += table[i];
  for (int i = 0; i < 100; i++) {
  }
  return result;
}

int top(int *small, long *large, int length) {
  count(large, length);
  return sum(small, length) + next(small) + four();
}
