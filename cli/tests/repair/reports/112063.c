// Modelled on llvm/llvm-project#112063: a search through a small constant table of codes.
// -O3 unrolls the search too late to turn its comparisons into one range test.
static _Bool listed(const int *at, const int *end, int code) {
  while (at != end && *at != code)
    at++;
  return at != end;
}

_Bool is_weekday_code(int code) {
  int weekdays[] = {1, 2, 3, 4, 5};
  return listed(weekdays, weekdays + 5, code);
}
