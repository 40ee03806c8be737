struct option { struct option *next; int key; };
int matches(struct option *, int); void parse(struct option *, double *);
double option_or(struct option *o, int key, double fallback) {
  double value = fallback;
  for (; o; o = o->next)
    if (matches(o, key)) { parse(o, &value); break; }
  return value;
}
