#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "service/base/mutex.h"
#include "service/couch/client.h"
#include "service/couch/connect.h"
#include "service/couch/endpoint.h"
#include "service/couch/failure.h"
#include "service/couch/gate.h"
#include "service/couch/identity_source.h"

namespace couchdb_agent::couch {

// What the requests of one client share.
struct Cluster {
  std::shared_ptr<Transport> transport;
  std::shared_ptr<metrics::PipelineMetrics> metrics;
  std::unique_ptr<IdentitySource> identity;
  std::shared_ptr<Gate> gate;
  std::deque<Endpoint> nodes;
  absl::Duration connect_timeout;
  absl::Duration request_timeout;
  absl::Duration retry_timeout;
  // Where requests start. It moves on when that node fails and does not go back by itself, so a
  // dead node costs one timeout.
  std::atomic<size_t> current_node = 0;
};

// The retry loop: one request, from its first attempt to its outcome. It goes round the nodes
// without a pause, and backs off between rounds. Its steps run on any thread, one after another.
class Operation : public std::enable_shared_from_this<Operation> {
 public:
  Operation(std::shared_ptr<Cluster> cluster, Request request, bool gzipped,
            std::function<void(Outcome)> done);

  void Start() { StartRound(); }

 private:
  void StartRound();
  void Queue();
  bool AbandonedInQueue();
  void Attempt(std::optional<Gate::Pass> pass);
  Exchange MakeExchange() const;
  void Answered(Response response, const Identity& identity);
  Failure Read(Reply& reply);
  void Recover(Failure failure, absl::Duration retry_after);
  void FailOver();
  const Failure* StandingDenial() const;
  void Wait(absl::Duration left);
  Failure Summary() const;
  void Finish(const Failure& failure);

  const std::shared_ptr<Cluster> cluster_;
  const Request request_;
  const bool gzipped_;
  const std::function<void(Outcome)> done_;

  size_t node_ = 0;
  int rounds_ = 0;
  // The failures of this round.
  std::vector<Failure> failures_;
  std::optional<absl::Time> first_failure_;
  bool asks_first_ = false;
  bool uncertain_ = false;

  base::Mutex mutex_;
  bool finished_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace couchdb_agent::couch
