#pragma once

#include <cstdint>
#include <random>

namespace couchdb_agent::test {

// Seeded choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int Below(int limit) { return static_cast<int>(engine_() % limit); }
  bool Percent(int chance) { return Below(100) < chance; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace couchdb_agent::test
