// Modelled on llvm/llvm-project#111853: a constant is passed by reference to a function that is not inlined.
// Without argpromotion before ipsccp, the link-time pipeline never folds the constant into the callee.
__attribute__((noinline)) static int convert(int reading, const int *unit) {
  if (*unit == 0)
    return reading * 10 + 2731;
  if (*unit == 1)
    return (reading - 32) * 50 / 9 + 2731;
  return reading / *unit;
}

int to_decikelvin(int reading) {
  int unit = 0;
  return convert(reading, &unit);
}
