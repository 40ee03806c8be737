// Exceptions: destructors on the way out, calls that cannot throw, and a rare throw.
#include "corpus.h"

namespace {
struct Overdrawn {
  uint32_t missing;
};

class Depth {
  uint32_t &level;

public:
  explicit Depth(uint32_t &counter) : level(counter) { ++level; }
  ~Depth() { --level; }
};

struct Account {
  uint32_t balance = 500, depth = 0;

  uint32_t fee(uint32_t amount) const { return amount / 64 + depth; }

  void withdraw(uint32_t amount) {
    Depth guard(depth);
    uint32_t due = amount + fee(amount);
    if (due > balance)
      throw Overdrawn{due - balance};
    balance -= due;
  }
};

void transfer(Account &from, Account &to, uint32_t amount) {
  Depth guard(to.depth);
  from.withdraw(amount);
  to.balance += amount - to.fee(amount) / 2;
}
} // namespace

int main() {
  uint32_t state = opaque(22), sum = 0;
  Account accounts[4];
  for (int i = 0; i < 160000; i++) {
    Account &from = accounts[i % 4];
    try {
      transfer(from, accounts[(i + 1) % 4], draw(&state) % 256);
    } catch (const Overdrawn &error) {
      sum = mix(sum, error.missing);
      from.balance += 20000;
    }
    sum += from.balance;
  }
  return report(sum);
}
