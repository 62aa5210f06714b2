#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "client/lib/agent.h"
#include "client/lib/retry.h"
#include "couchdb/agent/v1/read.pb.h"

namespace couchsync {

// A configured pipeline of an agent. It remembers the configuration, so that its calls outlive a
// restart of the agent: after a failure that a retry can help they back off, configure again and
// go on. A stop request ends a call with CANCELLED. Thread-safe.
class Pipeline {
 public:
  // Configures the pipeline, in one attempt: an agent or a server that is down is reported at once.
  static absl::StatusOr<std::unique_ptr<Pipeline>> Open(Agent agent, v1::ConfigureRequest request,
                                                        RetryOptions retry = {},
                                                        const std::stop_token& stop = {});

  // Adds an entity, or replaces the one of that name. Writers may be running.
  absl::Status AddEntity(const v1::Entity& entity, const std::stop_token& stop = {});

  // Empties the entity's database. Beside a Writer, use Writer::Truncate, which keeps the order.
  absl::StatusOr<v1::TruncateResponse> Truncate(const std::string& entity,
                                                const std::stop_token& stop = {});

  // Says what the user may do, in one attempt.
  absl::StatusOr<v1::TestConnectionResponse> TestConnection(const std::stop_token& stop = {}) const;

  // Says what `batch` would write or, with `compare`, how it relates to what is stored.
  absl::StatusOr<v1::PreviewBatchResponse> Preview(v1::WriteBatchRequest batch, bool compare,
                                                   const std::stop_token& stop = {});

  // Passes each response, heartbeats too, to `consume` on this thread, until the feed ends or
  // `consume` fails; its failure is returned as it is. A broken feed is opened again from the last
  // response consumed. The request's pipeline id is filled in.
  absl::Status ReadChanges(v1::ReadChangesRequest request,
                           const std::function<absl::Status(v1::ReadChangesResponse&)>& consume,
                           const std::stop_token& stop = {});

  // Passes each live document's id to `consume` at least once, in no order.
  absl::Status ListDocumentIds(const std::string& entity,
                               const std::function<absl::Status(const std::string&)>& consume,
                               const std::stop_token& stop = {});

  // Backs off after `failure` and configures the pipeline again. OK means try again now; anything
  // else is the status to give up with.
  absl::Status Recover(absl::Status failure, Backoff& backoff, const std::stop_token& stop = {});

  // The entity's database; empty for an unknown entity.
  std::string Database(const std::string& entity) const;
  // OK if the pipeline has this entity, and otherwise NOT_CONFIGURED.
  absl::Status CheckEntity(const std::string& entity) const;
  // The largest serialized batch that Writer::Write and Preview take.
  size_t max_batch_bytes() const;
  const std::string& id() const { return id_; }
  const Agent& agent() const { return agent_; }
  const RetryOptions& retry() const { return retry_; }

 private:
  Pipeline(Agent agent, v1::ConfigureRequest request, RetryOptions retry);

  // Sends the configuration, with `added` if there is one, and keeps it if the agent accepts it.
  absl::Status Configure(const v1::Entity* added, const std::stop_token& stop);
  // Repeats `attempt`, which may note progress on its argument, until it succeeds or is given up.
  absl::Status Retry(const std::string& entity,
                     const std::function<absl::Status(Backoff&)>& attempt,
                     const std::stop_token& stop);

  const Agent agent_;
  const std::string id_;
  const RetryOptions retry_;

  // Held through a Configure call, so that an older list of entities never replaces a newer one.
  std::mutex request_mutex_;
  v1::ConfigureRequest request_;
  mutable std::mutex response_mutex_;
  std::map<std::string, std::string> databases_;  // By entity.
  size_t max_message_bytes_ = 0;
};

}  // namespace couchsync
