// Modelled on llvm/llvm-project#78441: a loop adds a constant under a test that always holds.
// -O3 removes the test too late to compute the total, and vectorises a loop that is one addition.
struct meter { int minutes, cents; };

void park_all_day(struct meter *meter) {
  meter->minutes = 0;
  for (int slots = 96; slots > 0; slots--)
    if ((meter->minutes += 15) > 0)
      meter->cents += 35;
}
