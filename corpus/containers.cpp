// A growing vector and a heap on top of it.
#include "corpus.h"

template <class T> class Vector {
  T *items = nullptr;
  unsigned count = 0, capacity = 0;

  void grow() {
    capacity = capacity ? 2 * capacity : 4;
    T *larger = new T[capacity];
    for (unsigned i = 0; i < count; i++)
      larger[i] = items[i];
    delete[] items;
    items = larger;
  }

public:
  Vector() = default;
  Vector(const Vector &) = delete;
  ~Vector() { delete[] items; }
  unsigned size() const { return count; }
  T &operator[](unsigned i) { return items[i]; }
  T pop() { return items[--count]; }
  void push(T item) {
    if (count == capacity)
      grow();
    items[count++] = item;
  }
};

template <class T> void exchange(T &a, T &b) {
  T kept = a;
  a = b;
  b = kept;
}

template <class T> void enqueue(Vector<T> &heap, T item) {
  heap.push(item);
  for (unsigned i = heap.size() - 1; i > 0 && heap[i] < heap[(i - 1) / 2]; i = (i - 1) / 2)
    exchange(heap[i], heap[(i - 1) / 2]);
}

template <class T> T dequeue(Vector<T> &heap) {
  exchange(heap[0], heap[heap.size() - 1]);
  T least = heap.pop();
  for (unsigned i = 0, child; (child = 2 * i + 1) < heap.size(); i = child) {
    if (child + 1 < heap.size() && heap[child + 1] < heap[child])
      child++;
    if (!(heap[child] < heap[i]))
      break;
    exchange(heap[i], heap[child]);
  }
  return least;
}

int main() {
  uint32_t state = opaque(24), sum = 0;
  for (int round = 0; round < 50; round++) {
    Vector<uint32_t> heap;
    for (int i = 0; i < 600; i++)
      enqueue(heap, draw(&state));
    while (heap.size())
      sum = mix(sum, dequeue(heap));
  }
  return report(sum);
}
