#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "service/base/mutex.h"

namespace couchdb_agent::base {

// Runs tasks in order on up to `max_threads` threads, each started when it is first needed.
// Thread-safe. The destructor runs what is queued, and what that queues, before it returns.
//
// The agent has two: one thread per core for work that never waits, and a wide one for the rare
// jobs that are written as blocking calls, such as creating a database.
class ThreadPool {
 public:
  explicit ThreadPool(size_t max_threads) : max_threads_(max_threads) {}
  ~ThreadPool();

  void Post(std::function<void()> task);

  // Waits until no task is queued or running.
  void WaitUntilIdle();

 private:
  void Work();

  const size_t max_threads_;
  Mutex mutex_;
  Condition work_;
  Condition idle_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  size_t unfinished_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::base
