#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "tests/faults/model/dice.h"
#include "tests/support/fault.h"

namespace couchdb_agent::test {

// How often each thing happened, by name.
using Tally = std::map<std::string, int64_t>;

// Breaks a share of the requests of one or more proxies. The kinds of fault take turns, so that a
// short run sees all of them. Thread-safe.
class RandomFaults {
 public:
  RandomFaults(uint64_t seed, int percent) : dice_(seed), percent_(percent) {}

  Fault Choose(const ProxiedRequest& request);

  Tally injected() const;
  bool InjectedEveryKind() const;

 private:
  mutable std::mutex mutex_;
  Dice dice_;
  const int percent_;
  Tally injected_;
};

}  // namespace couchdb_agent::test
