#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "service/base/mutex.h"
#include "service/couch/transport.h"

namespace couchdb_agent::couch {

// One node of a server. It shows the node a new password in one request before it lets others
// through, because CouchDB locks a user out after five failed logins and hashes each unknown one
// slowly. Thread-safe; it must outlive its exchanges, as it does if each `done` keeps it alive.
class Endpoint {
 public:
  Endpoint(Transport& transport, std::string name, std::string root_url)
      : transport_(transport), name_(std::move(name)), root_url_(std::move(root_url)) {}

  // The host and port.
  const std::string& name() const { return name_; }

  // Transport::Start, for the URL of `path`. If the login fails, `done` gets that response.
  void Start(const std::string& path, Exchange exchange, std::function<void(Response)> done);

 private:
  struct Call {
    Exchange exchange;
    std::function<void(Response)> done;
  };

  void Route(Call call);
  void Send(Call call);
  Exchange LoginLike(const Exchange& exchange);
  void LoginEnded(const std::shared_ptr<const Identity>& identity, Response response);
  bool EveryWaiterLeft();

  Transport& transport_;
  const std::string name_;
  const std::string root_url_;

  base::Mutex mutex_;
  // The identity that was last shown, and the node's refusal if it gave one.
  std::shared_ptr<const Identity> shown_ ABSL_GUARDED_BY(mutex_);
  std::optional<Response> refusal_ ABSL_GUARDED_BY(mutex_);
  absl::Time refused_at_ ABSL_GUARDED_BY(mutex_);
  // Not empty exactly while a login is under way.
  std::vector<Call> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace couchdb_agent::couch
