extern "C" int factor();

namespace geo {
long area(int side);

__attribute__((noinline)) inline long triangle(int side) {
  long sum = 0;
  for (int row = 0; row < side; row++)
    sum += row ^ side;
  return sum;
}
} // namespace geo
