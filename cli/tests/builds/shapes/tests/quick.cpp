#include "area.h"

int main() { return geo::area(9) != 3 * geo::triangle(9); }
