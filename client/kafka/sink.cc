#include "client/kafka/sink.h"

#include <fmt/format.h>

#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "client/kafka/batcher.h"
#include "client/kafka/lag_watcher.h"
#include "client/kafka/ledger.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

// One turn of the loop takes what has arrived, up to these, and never waits for more.
constexpr int kTurnRecords = 2000;
constexpr size_t kTurnBytes = size_t{1} << 20;
constexpr int kBusyWaitMilliseconds = 10;
constexpr int kIdleWaitMilliseconds = 100;
constexpr std::chrono::seconds kSinkStopTime{15};

class Sink {
 public:
  Sink(const SinkConfig& config, Pipeline& pipeline, Monitor& monitor, std::stop_token stop)
      : config_(config), pipeline_(pipeline), monitor_(monitor), stop_(std::move(stop)) {}

  absl::Status Run() {
    if (!config_.common.dead_letter_topic.empty()) {
      ASSIGN_OR_RETURN(dead_letters_, Producer::Open(config_.common.producer, monitor_, stop_));
    }
    ASSIGN_OR_RETURN(member_, GroupMember::Join(
                                  config_, [this] { return Revoking(); }, monitor_, stop_));
    const LagWatcher lag(member_->connection(), monitor_);
    OpenLedger();
    Batcher batcher(config_, pipeline_, member_->connection(),
                    [this](SinkBatch batch) { return ledger_->Submit(std::move(batch)); });
    while (!stop_.stop_requested()) {
      RETURN_IF_ERROR(member_->Serve(ledger_->full() ? kBusyWaitMilliseconds : 0));
      RETURN_IF_ERROR(status_);
      RETURN_IF_ERROR(TakeRecords(batcher));
      RETURN_IF_ERROR(ledger_->Settle());
    }
    monitor_.ready = false;
    if (!Drain()) monitor_.log("Stopped with records under way, which will be read again");
    return status_;
  }

 private:
  void OpenLedger() {
    ledger_.emplace(Ledger::Parts{pipeline_, *member_, monitor_, dead_letters_.get(),
                                  config_.common.dead_letter_topic, stop_});
  }

  // Leaves nothing in the batcher, so a rebalance has only the ledger to drain.
  absl::Status TakeRecords(Batcher& batcher) {
    const int first_wait = ledger_->empty() ? kIdleWaitMilliseconds : kBusyWaitMilliseconds;
    size_t bytes = 0;
    for (int i = 0; i < kTurnRecords && bytes < kTurnBytes && !ledger_->full(); ++i) {
      ASSIGN_OR_RETURN(Message record, member_->Take(i == 0 ? first_wait : 0));
      if (!record) break;
      bytes += record->len;
      RETURN_IF_ERROR(batcher.Add(std::move(record)));
    }
    return batcher.Flush();
  }

  bool Revoking() {
    if (Drain()) return true;
    // The partitions' next owner writes newer records, which these must not overwrite.
    OpenLedger();
    SleepFor(pipeline_.retry().settle_delay, stop_);
    return false;
  }

  bool Drain() {
    using Clock = std::chrono::steady_clock;
    auto deadline = Clock::now() + member_->patience();
    while (!ledger_->empty()) {
      if (stop_.stop_requested()) deadline = std::min(deadline, Clock::now() + kSinkStopTime);
      if (!status_.ok() || member_->evicted() || Clock::now() > deadline) return false;
      std::this_thread::sleep_for(std::chrono::milliseconds(kBusyWaitMilliseconds));
      status_ = ledger_->Settle();
    }
    return true;
  }

  const SinkConfig& config_;
  Pipeline& pipeline_;
  Monitor& monitor_;
  const std::stop_token stop_;
  // A failure met while draining.
  absl::Status status_;
  std::unique_ptr<Producer> dead_letters_;
  std::unique_ptr<GroupMember> member_;
  std::optional<Ledger> ledger_;
};

}  // namespace

std::vector<v1::Entity> SinkEntities(const SinkConfig& config) {
  std::vector<v1::Entity> entities;
  for (const SinkRoute& route : config.routes) {
    v1::Entity& entity = entities.emplace_back();
    entity.set_name(route.topic);
    entity.mutable_keys()->Add(route.id_fields.begin(), route.id_fields.end());
    entity.mutable_configuration()->set_database_name(route.database);
  }
  return entities;
}

absl::Status RunSink(const SinkConfig& config, Pipeline& pipeline, Monitor& monitor,
                     const std::stop_token& stop) {
  for (const std::string& topic : config.ignored_topics) {
    monitor.log(
        fmt::format("The topic {} is mapped but not among `topics`, so it is not read", topic));
  }
  return Sink(config, pipeline, monitor, stop).Run();
}

}  // namespace couchsync::kafka
