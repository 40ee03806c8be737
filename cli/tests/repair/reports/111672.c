// Modelled on llvm/llvm-project#111672: a constant is passed by reference to a function that is not inlined.
// -O3 keeps the division, because argpromotion makes the constant an argument only after ipsccp has run.
__attribute__((noinline)) static unsigned blocks_for(unsigned bytes, const unsigned *block) {
  return (bytes + *block - 1) / *block;
}

unsigned file_blocks(unsigned bytes) {
  unsigned block = 512;
  return blocks_for(bytes, &block);
}
