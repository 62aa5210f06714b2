#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "service/base/thread_pool.h"
#include "service/couch/client.h"

namespace couchdb_agent::couch {

// How often a request that waits is asked whether it was abandoned.
inline constexpr absl::Duration kAbandonPoll = absl::Milliseconds(50);

// What a server is shown, and what it must show.
struct Identity {
  // Empty sends no authorization.
  std::string username;
  std::string password;
  // The trusted authorities as PEM. Empty means the system's.
  std::string authorities;
};

// One HTTP attempt.
struct Exchange {
  Method method = Method::kGet;
  std::string url;
  // Stays valid until the exchange has ended.
  std::string_view body;
  bool gzipped = false;
  std::shared_ptr<const Identity> identity;
  absl::Duration connect_timeout;
  absl::Duration timeout;
  size_t max_reply_bytes = 0;
  // If set, asked on the transport's thread before the request is sent, and then now and again.
  // True ends the exchange.
  std::function<bool()> abandoned;
  // Once sent, it runs to its end whatever `abandoned` says.
  bool runs_to_end = false;
  // Waits for the server's consent before it uploads the body.
  bool asks_first = false;
};

// How an exchange ended, apart from its HTTP status.
enum class Ending {
  kAnswered,
  // No connection was made.
  kUnreachable,
  // The server's certificate was not accepted.
  kUntrusted,
  kTimedOut,
  // The connection broke before the reply was whole.
  kBroken,
  kReplyTooLarge,
  kAbandoned,
  kShutDown,
};

struct Response {
  Ending ending = Ending::kAnswered;
  // The status is 0 if none arrived.
  Reply reply;
  // In words, for any ending but kAnswered.
  std::string problem;
  absl::Duration retry_after;
  // How often the request was put on a connection: twice when a kept-alive one turned out dead.
  int times_sent = 0;
  // The connection broke while the body was being written to it.
  bool upload_cut = false;
};

// The network and the clock. Thread-safe. Every callback is called exactly once, on the CPU pool.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual void Start(Exchange exchange, std::function<void(Response)> done) = 0;

  // Calls `task` after `delay`, or at once from Shutdown on.
  virtual void After(absl::Duration delay, std::function<void()> task) = 0;

  // Never goes back, and has no relation to the calendar.
  virtual absl::Time Now() const = 0;

  // Ends every exchange, present and future, with kShutDown.
  virtual void Shutdown() = 0;
};

// Starts the process's one libcurl loop. To stop: call Shutdown, then let the thread pools go idle.
// `cpu` must outlive every use of the transport and of the clients on it.
std::shared_ptr<Transport> StartTransport(base::ThreadPool& cpu);

}  // namespace couchdb_agent::couch
