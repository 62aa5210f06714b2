#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace couchsync::cli {

// The progress bar's text. `total` is 0 when it is not known, and `skipped` is the part of `done`
// that took no time.
std::string DescribeProgress(std::string_view phase, int64_t done, int64_t skipped, int64_t total,
                             std::chrono::duration<double> elapsed);

// A progress bar that is drawn on a terminal, and nowhere else, while it lives. Thread-safe.
class Progress {
 public:
  Progress();

  // Starts counting again, from `done`.
  void Begin(std::string phase, int64_t done = 0);
  void Advance(int64_t rows) { done_.fetch_add(rows, std::memory_order_relaxed); }
  void SetTotal(int64_t rows) { total_.store(rows, std::memory_order_relaxed); }

 private:
  void Draw();

  std::mutex mutex_;  // Guards the next three.
  std::string phase_;
  std::chrono::steady_clock::time_point start_;
  int64_t skipped_ = 0;
  std::atomic<int64_t> done_ = 0;
  std::atomic<int64_t> total_ = 0;
  std::jthread thread_;
};

}  // namespace couchsync::cli
