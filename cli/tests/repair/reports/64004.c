// Modelled on llvm/llvm-project#64004: one sum contains all the terms of another.
// -O3 does not reuse the shorter sum, which one more reassociate, run earlier, would expose.
void sums(unsigned tip, unsigned food, unsigned drink, unsigned tax, unsigned *due, unsigned *paid) {
  *due = food + drink + tax;
  *paid = food + tip + drink + tax;
}
