// Modelled on llvm/llvm-project#92498: two equal switches each get a lookup table of their own.
// The functions are equal only once constmerge has merged the tables, which is after mergefunc has run.
#define PINS(port) \
  switch (port) {  \
  case 0: return 14; \
  case 1: return 3;  \
  case 2: return 27; \
  case 3: return 9;  \
  case 4: return 22; \
  default: return -1; \
  }

int input_pin(int port) { PINS(port) }
int output_pin(int port) { PINS(port) }
