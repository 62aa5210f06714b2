#pragma once

#include <csignal>
#include <stop_token>
#include <thread>

namespace couchsync::cli {

// Turns the first SIGINT or SIGTERM into a stop request and the second into an exit, and ignores
// SIGPIPE. It must be made before any other thread is started.
class SignalWatcher {
 public:
  SignalWatcher();
  ~SignalWatcher();

  std::stop_token token() const { return stop_.get_token(); }

 private:
  void Watch(const std::stop_token& done);

  sigset_t signals_{};
  std::stop_source stop_;
  std::jthread thread_;
};

}  // namespace couchsync::cli
