#include "area.h"
#include <cstdio>
#include <cstdlib>
#include <ctime>

extern "C" int count();

int main(int given, char **arguments) {
  if (given < 3)
    return 2;
  std::FILE *sides = std::fopen(arguments[1], "r");
  long total = 0;
  for (int side; std::fscanf(sides, "%d", &side) == 1;)
    for (int round = 0; round < std::atoi(std::getenv("ROUNDS")); round++)
      total += geo::area(side) + geo::triangle(count());
  std::fputs("done", std::fopen(arguments[2], "w"));
  std::printf("{%ld} %s in %ld us\n", total, UNIT, static_cast<long>(std::clock()));
}
