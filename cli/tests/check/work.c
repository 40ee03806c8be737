// One function for each of the passes that the tests weaken.
int printf(const char *, ...);

unsigned total, cells[256];

// licm keeps `total` in a register.
__attribute__((noinline)) void accumulate(int count) {
  int i = 0;
  do
    total = total * 31 + cells[i & 255];
  while (++i < count);
}

// The unroller flattens the inner loop.
__attribute__((noinline)) unsigned scramble(unsigned state) {
  for (int round = 0; round < 6; round++)
    state = (state ^ (state >> (round + 3))) * 2654435761u;
  return state;
}

// The inliner copies this into its two callers.
unsigned blend(unsigned a, unsigned b, int mode) {
  unsigned mixed = (a ^ (b >> 3)) * 8 + (b ^ (a >> 5)) * 2;
  mixed ^= (mixed >> 7) + a * 9;
  mixed += (mixed >> 11) ^ (b * 5);
  return mode ? mixed ^ (mixed >> 13) : mixed + b;
}

__attribute__((noinline)) unsigned fill(unsigned state) {
  for (int i = 0; i < 20000; i++)
    cells[i & 255] = state = blend(scramble(state + 1), i, 1) + blend(i, state, 0);
  return state;
}

int main(int count, char **arguments) {
  unsigned state = fill(count);
  accumulate(count * 100000);
  printf("%u %u\n", state, total);
  return 0;
}
