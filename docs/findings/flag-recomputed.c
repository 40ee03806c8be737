int narrow(long wide, int strict, int *out) {
  if (strict && wide & 1) return 0;
  return wide >= 0 && wide < 1000 && (*out = wide, 1);
}
