void note(int), quiet(void), loud(void);
static void report(const int *values, int count) {
  for (int i = 0; i < count; i++)
    note(values[i] * 3 + i);
}
void finish(const int *values, int count, int flags) {
  if (flags & 4)
    quiet();
  report(values, count);
  if (!(flags & 4))
    loud();
}
