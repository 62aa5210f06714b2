#include "service/base/thread_pool.h"

#include <algorithm>
#include <utility>

namespace couchdb_agent::base {

ThreadPool::~ThreadPool() {
  WaitUntilIdle();
  MutexLock lock(mutex_);
  stopping_ = true;
  work_.notify_all();
}

void ThreadPool::Post(std::function<void()> task) {
  MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (threads_.size() < std::min(++unfinished_, max_threads_)) {
    threads_.emplace_back([this] { Work(); });
  }
  work_.notify_one();
}

void ThreadPool::WaitUntilIdle() {
  MutexLock lock(mutex_);
  while (unfinished_ > 0) idle_.wait(mutex_);
}

void ThreadPool::Work() {
  MutexLock lock(mutex_);
  while (!stopping_) {
    if (tasks_.empty()) {
      work_.wait(mutex_);
      continue;
    }
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    mutex_.unlock();
    task();
    task = nullptr;
    mutex_.lock();
    if (--unfinished_ == 0) idle_.notify_all();
  }
}

}  // namespace couchdb_agent::base
