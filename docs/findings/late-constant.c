int lookup(int), fail(int, int);
static int setting(int key, int fallback) {
  int value = lookup(key);
  if (value)
    return value;
  if (fallback < 0)
    return fail(key, 1) + fail(key, 2) + fail(key, 3) + fail(key, 4) + fail(key, 5) + fail(key, 6) + fail(key, 7);
  return fallback;
}
int area(void) { return setting(1, -1) * setting(2, -1) + setting(3, 10); }
