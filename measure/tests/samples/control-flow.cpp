// Each way in which execution enters or leaves a block.
#include <csetjmp>
#include <cstdio>

#define APART extern "C" __attribute__((noinline))

static std::jmp_buf back;
static volatile long sink;

// The flags of one comparison are read in two blocks.
APART void order(long a, long b) {
  if (a < b)
    sink = 1;
  else if (a == b)
    sink = sink + 2;
}

// It keeps its variables below the stack pointer, across blocks whose flags are in use.
APART long leaf(double a, double b) {
  volatile long kept[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  if (a != b)
    kept[0] = 9;
  return kept[0] + kept[7];
}

APART void dispatch(int kind) {
  switch (kind) {
  case 0:
    sink = 3;
    break;
  case 1:
    sink = sink * 5;
    break;
  case 2:
    sink = sink - 7;
    [[fallthrough]];
  case 3:
    sink = sink ^ 11;
    break;
  case 4:
    order(sink, 0);
    break;
  case 5:
    sink = sink / 3;
    break;
  }
}

APART long threaded(int steps) {
  static void *const labels[] = {&&even, &&odd};
  long total = 0;
even:
  total += 2;
odd:
  total += 1;
  if (steps-- > 0)
    goto *labels[steps & 1];
  return total;
}

// The padding before the inner loop is executed in each round of the outer one.
APART void nest(int rows, int columns) {
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      sink = sink + row;
}

APART void thrower(int number) {
  if (number % 7 == 0)
    throw number;
  sink = number;
}

APART void jumper(int number) {
  if (number % 5 == 0)
    std::longjmp(back, 1);
  sink = number;
}

int main() {
  volatile long total = 0;
  for (volatile int round = 0; round < 200; round = round + 1) {
    order(round % 3, 1);
    dispatch(round % 7);
    nest(round, round % 4);
    total = total + threaded(round) + leaf(round % 2, 1);
    try {
      thrower(round);
      total = total + 1;
    } catch (int number) {
      total = total + number;
    }
    if (setjmp(back) == 0) {
      jumper(round);
      total = total + 3;
    }
  }
  std::printf("%ld %ld\n", total, sink);
}
