#include "client/kafka/source.h"

#include <algorithm>
#include <chrono>
#include <future>
#include <list>
#include <set>

#include "client/kafka/checkpoint_topic.h"
#include "client/kafka/publisher.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr int kSourcePollMilliseconds = 50;
constexpr std::chrono::seconds kSourceStopTime{10};

absl::Status Confirm(Producer& producer, std::list<Publisher>& publishers, bool at_once,
                     const std::stop_token& stop) {
  RETURN_IF_ERROR(producer.Poll(kSourcePollMilliseconds));
  for (Publisher& each : publishers) RETURN_IF_ERROR(each.SaveCheckpoint(at_once, stop));
  return absl::OkStatus();
}

// Follows every database on a thread of its own, and takes Kafka's confirmations on this one.
absl::Status FollowAll(Producer& producer, std::list<Publisher>& publishers, Monitor& monitor,
                       const std::stop_token& stop) {
  std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  std::vector<std::future<absl::Status>> feeds;
  for (Publisher& publisher : publishers) {
    feeds.push_back(std::async(std::launch::async, [&] {
      const absl::Status status = publisher.Follow(end.get_token());
      // The first to end says why, and the others are only stopped.
      return end.request_stop() ? status : absl::OkStatus();
    }));
  }
  absl::Status status;
  while (!end.stop_requested()) {
    const absl::Status confirmed = Confirm(producer, publishers, false, end.get_token());
    if (!confirmed.ok() && end.request_stop()) status = confirmed;
    monitor.ready = std::ranges::all_of(publishers, &Publisher::started);
  }
  monitor.ready = false;
  for (auto& feed : feeds) status.Update(feed.get());
  return status;
}

absl::Status SaveLastCheckpoints(Producer& producer, std::list<Publisher>& publishers) {
  const auto deadline = std::chrono::steady_clock::now() + kSourceStopTime;
  std::stop_source never_wait;
  never_wait.request_stop();
  while (!std::ranges::all_of(publishers, &Publisher::settled)) {
    if (std::chrono::steady_clock::now() > deadline)
      return absl::DeadlineExceededError("timed out");
    const absl::Status status = Confirm(producer, publishers, true, never_wait.get_token());
    if (!absl::IsCancelled(status)) RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<v1::Entity> SourceEntities(const SourceConfig& config) {
  std::set<std::string> databases;
  std::vector<v1::Entity> entities;
  for (const SourceRoute& route : config.routes) {
    if (databases.insert(route.database).second) entities.emplace_back().set_name(route.database);
  }
  return entities;
}

absl::Status RunSource(const SourceConfig& config, Pipeline& pipeline, Monitor& monitor,
                       const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto producer, Producer::Open(config.common.producer, monitor, stop));
  ASSIGN_OR_RETURN(const Properties checkpoints, ReadCheckpointTopic(config, monitor, stop));
  std::list<Publisher> publishers;
  for (const SourceRoute& route : config.routes) {
    RETURN_IF_ERROR(
        publishers.emplace_back(config, route, pipeline, *producer, monitor).Resume(checkpoints));
  }
  absl::Status status = FollowAll(*producer, publishers, monitor, stop);
  if (!SaveLastCheckpoints(*producer, publishers).ok()) {
    monitor.log("Stopped before Kafka confirmed the last changes, which will be sent again");
  }
  return status;
}

}  // namespace couchsync::kafka
