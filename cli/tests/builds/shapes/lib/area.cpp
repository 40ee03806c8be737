#include "area.h"

long geo::area(int side) { return factor() * triangle(side); }
