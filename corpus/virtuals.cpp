// Virtual calls: some to objects of known type, some not.
#include "corpus.h"

namespace {
struct Shape {
  virtual ~Shape() = default;
  virtual uint32_t area() const = 0;
  virtual void grow(uint32_t by) = 0;
};

struct Square final : Shape {
  uint32_t side = 1;
  uint32_t area() const override { return side * side; }
  void grow(uint32_t by) override { side = (side + by) % 1000; }
};

struct Frame final : Shape {
  Square outer, inner;
  uint32_t area() const override { return outer.area() - inner.area(); }
  void grow(uint32_t by) override {
    outer.grow(by);
    inner.grow(by / 2);
  }
};

uint32_t grown_area(Shape &shape, uint32_t by) {
  shape.grow(by);
  return shape.area();
}
} // namespace

int main() {
  uint32_t state = opaque(21), sum = 0;
  Shape *shapes[32];
  for (Shape *&shape : shapes)
    shape = draw(&state) >> 23 ? static_cast<Shape *>(new Square) : new Frame;
  for (int round = 0; round < 4800; round++)
    for (Shape *shape : shapes) {
      Square local;
      sum += grown_area(*shape, grown_area(local, sum & 31));
    }
  for (Shape *shape : shapes)
    delete shape;
  return report(sum);
}
