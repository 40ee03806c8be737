// Modelled on rust-lang/rust#58625: a grid is cleared by copying one zeroed row into each of its rows.
// -O3 keeps a loop of memsets, because memcpyopt makes them after loop-idiom has run.
#include <string.h>

void clear_grid(short grid[restrict 600][200]) {
  short blank[200] = {0};
  for (int row = 0; row < 600; row++)
    memcpy(grid[row], blank, sizeof blank);
}
