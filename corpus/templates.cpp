// Templates and lambdas: layers of abstraction that should cost nothing.
#include "corpus.h"

template <class T, int N> struct Array {
  T items[N];
  T &operator[](int i) { return items[i]; }
  const T *begin() const { return items; }
  const T *end() const { return items + N; }
};

template <class Range, class F> struct Mapped {
  const Range &range;
  F function;
  template <class Sink> void each(Sink sink) const {
    for (auto item : range)
      sink(function(item));
  }
};

template <class Range, class F> Mapped<Range, F> map(const Range &range, F function) { return {range, function}; }

template <class Source, class F> uint32_t fold(const Source &source, uint32_t value, F combine) {
  source.each([&](uint32_t item) { value = combine(value, item); });
  return value;
}

template <int N> uint32_t power(uint32_t x) { return x * power<N - 1>(x); }
template <> uint32_t power<0>(uint32_t) { return 1; }

int main() {
  uint32_t state = opaque(23), sum = 0;
  Array<uint32_t, 200> values;
  for (int i = 0; i < 200; i++)
    values[i] = draw(&state);
  for (int round = 0; round < 2300; round++) {
    auto cubes = map(values, [sum](uint32_t v) { return power<3>(v ^ sum); });
    sum = fold(cubes, sum, [](uint32_t a, uint32_t b) { return (a >> 1) + b; });
    auto halves = map(values, [](uint32_t v) { return v / 2; });
    values[round % 200] = sum + fold(halves, 0, [](uint32_t a, uint32_t b) { return a > b ? a : b; });
  }
  return report(sum);
}
