#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace couchdb_agent::couch {

enum class Method { kGet, kPost, kPut, kDelete };

// What a request is for, as the metrics label it.
enum class Purpose { kWrite, kLookup, kFeed, kAdmin };

struct Reply {
  int status = 0;
  // Has spare capacity for simdjson's padding, so it can be parsed in place.
  std::string body;
};

struct Request {
  Method method = Method::kGet;
  // From the server's root, percent-encoded, with its query: "/orders/_bulk_docs".
  std::string path;
  // JSON, not yet compressed.
  std::string body;
  Purpose purpose = Purpose::kAdmin;
  // A longer reply fails with TOO_LARGE.
  size_t max_reply_bytes = size_t{64} << 20;
  // Consumes a 2xx reply, once for each attempt that gets one. A retryable error, as for a body
  // that was cut short, sends the request again.
  std::function<absl::Status(Reply&)> read;
  // Asked before each attempt and while waiting to retry; true ends the request with CANCELLED. A
  // write that is already on the wire is never cut off, and any other request is.
  // It may be asked on any thread, and must return at once.
  std::function<bool()> abandoned;
  // Someone is waiting: each node gets one short try, and only a rate limit is waited out.
  bool fail_fast = false;
  // How long the server was asked to hold its reply, as in a long poll; added to the timeout.
  absl::Duration held_for;
};

struct Outcome {
  // OK once `read` accepted a reply. Otherwise it has the title of the last failure.
  absl::Status status;
  // The HTTP status of the last attempt; 0 if there was none.
  int http_status = 0;
  // An attempt whose result is unknown may have reached the server.
  bool uncertain = false;
};

// Requests to one CouchDB server or cluster, with failover and the agent's one retry loop. Any
// thread may call it. Callbacks run on the CPU pool, never inside the call that was given them.
class Client {
 public:
  virtual ~Client() = default;

  // Compresses on the calling thread, then returns. `done` is called exactly once.
  virtual void Send(Request request, std::function<void(Outcome)> done) = 0;

  // Calls `task` after `delay`, or sooner when the agent shuts down.
  virtual void After(absl::Duration delay, std::function<void()> task) = 0;

  // Send, waiting for the outcome. Not for threads of the CPU pool.
  Outcome Call(Request request);

  // After, waiting for it. Not for threads of the CPU pool.
  void Sleep(absl::Duration delay);
};

// `text` as one segment of a path, or as a value in a query.
std::string PercentEncode(std::string_view text);

// "/" and the percent-encoded name.
std::string DatabasePath(std::string_view database);

// The wait before try number `retry` (from 1): exponential, capped, with jitter.
absl::Duration Backoff(int retry);

}  // namespace couchdb_agent::couch
