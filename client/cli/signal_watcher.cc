#include "client/cli/signal_watcher.h"

#include <pthread.h>

#include <chrono>
#include <cstdlib>
#include <optional>

#include "client/cli/console.h"
#include "client/cli/exit_code.h"

namespace couchsync::cli {

SignalWatcher::SignalWatcher() {
  std::signal(SIGPIPE, SIG_IGN);
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  thread_ = std::jthread([this](const std::stop_token& done) { Watch(done); });
}

SignalWatcher::~SignalWatcher() {
  thread_.request_stop();
  pthread_kill(thread_.native_handle(), SIGINT);
}

void SignalWatcher::Watch(const std::stop_token& done) {
  // Programs such as timeout signal both a child and its group, which is one request.
  constexpr std::chrono::milliseconds kSameRequest(200);
  std::optional<std::chrono::steady_clock::time_point> first;
  int signal = 0;
  while (sigwait(&signals_, &signal) == 0 && !done.stop_requested()) {
    const auto now = std::chrono::steady_clock::now();
    if (!first) {
      first = now;
      stop_.request_stop();
    } else if (now - *first > kSameRequest) {
      Note("couchsync: Ended by a second signal, before the work under way was finished.");
      std::_Exit(static_cast<int>(ExitCode::kFailed));
    }
  }
}

}  // namespace couchsync::cli
