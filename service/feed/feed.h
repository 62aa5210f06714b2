#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/read.pb.h"
#include "proto/support/error.h"
#include "service/couch/client.h"

namespace couchdb_agent::feed {

// The database that a feed reads.
struct Origin {
  std::shared_ptr<couch::Client> client;
  std::string database;
};

// One reading of a database's `_changes`, at its caller's pace: it holds the page that is being
// handed out and at most one more. It owns no thread, never blocks, and any thread may call it.
//
// The first response comes without waiting for a change, and from `now` it is empty and says
// where that is. No response holds a change of another creation of the database than its
// `instance`.
class Feed {
 public:
  // A response; nothing at the end of a feed that does not follow; or why the feed stopped.
  using Result = absl::StatusOr<std::optional<v1::ReadChangesResponse>>;

  // Checks the request. Nothing is sent before the first Next.
  static absl::StatusOr<std::shared_ptr<Feed>> Open(Origin origin,
                                                    const v1::ReadChangesRequest& request);

  virtual ~Feed() = default;

  // Calls `done` exactly once, outside any lock and possibly before it returns. Call it again only
  // after `done` was given a response.
  virtual void Next(std::function<void(Result)> done) = 0;

  // Fails a waiting Next, before it returns, and any later one with CANCELLED, and abandons the
  // request in flight. Idempotent; call it when the reader goes away for any reason.
  virtual void Cancel() = 0;
};

}  // namespace couchdb_agent::feed
