#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

namespace couchdb_agent::test {

using Duration = std::chrono::milliseconds;

// Long enough for a sanitizer build on a busy machine. Only a failing test waits this long.
inline constexpr Duration kPatience = std::chrono::seconds(120);

// Polls `condition`, and says whether it came to hold in time.
template <typename Condition>
[[nodiscard]] bool WaitUntil(Condition condition, Duration timeout = kPatience) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (Duration pause(1); !condition(); pause = std::min(2 * pause, Duration(50))) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace couchdb_agent::test
