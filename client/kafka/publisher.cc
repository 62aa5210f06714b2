#include "client/kafka/publisher.h"

#include <fmt/format.h>

#include "client/kafka/checkpoint_topic.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr std::chrono::seconds kSaveInterval{1};

prometheus::Labels LabelsOf(const SourceRoute& route) {
  return {{"database", route.database}, {"topic", route.topic}};
}

}  // namespace

Publisher::Publisher(const SourceConfig& config, const SourceRoute& route, Pipeline& pipeline,
                     Producer& producer, Monitor& monitor)
    : config_(config),
      route_(route),
      pipeline_(pipeline),
      producer_(producer),
      monitor_(monitor),
      key_(fmt::format("{}/{}/{}", config.common.name, route.topic, route.database)),
      published_(prometheus::BuildCounter()
                     .Name("couchsync_kafka_source_records_total")
                     .Help("Changes that Kafka has confirmed.")
                     .Register(monitor.registry)
                     .Add(LabelsOf(route))),
      dead_letters_(prometheus::BuildCounter()
                        .Name("couchsync_kafka_source_dead_letters_total")
                        .Help("Documents too large for Kafka, for which a notice was sent instead.")
                        .Register(monitor.registry)
                        .Add(LabelsOf(route))),
      lag_(prometheus::BuildGauge()
               .Name("couchsync_kafka_source_lag_changes")
               .Help("Changes that Kafka has not confirmed, as of the last page that was read.")
               .Register(monitor.registry)
               .Add(LabelsOf(route))),
      start_{.database = pipeline.Database(route.database), .seq = route.since} {}

absl::Status Publisher::Resume(const Properties& checkpoints) {
  const auto stored = checkpoints.find(key_);
  if (stored == checkpoints.end()) return absl::OkStatus();
  absl::StatusOr<FeedCheckpoint> checkpoint = ParseCheckpoint(stored->second, start_.database);
  if (!checkpoint.ok()) {
    return absl::FailedPreconditionError(
        fmt::format("The record {} of the topic {} {}. Give the source another name.", key_,
                    config_.checkpoint_topic, couchdb_agent::Message(checkpoint.status())));
  }
  start_ = *std::move(checkpoint);
  monitor_.log(fmt::format("{} goes on from its checkpoint", key_));
  return absl::OkStatus();
}

absl::Status Publisher::Follow(const std::stop_token& stop) {
  v1::ReadChangesRequest request;
  request.set_entity(route_.database);
  request.set_since(start_.seq);
  request.set_instance(start_.instance);
  request.set_follow(true);
  request.set_max_batch_size(config_.max_batch_size);
  return pipeline_.ReadChanges(
      request, [&](const v1::ReadChangesResponse& response) { return Publish(response, stop); },
      stop);
}

absl::Status Publisher::Publish(const v1::ReadChangesResponse& response,
                                const std::stop_token& stop) {
  Sent sent{.next = {start_.database, response.instance(), response.last_seq()},
            .changes = response.changes_size()};
  for (const v1::DocumentChange& change : response.changes()) {
    RETURN_IF_ERROR(Publish(change, sent.delivery, stop));
  }
  const std::lock_guard lock(mutex_);
  unconfirmed_ += sent.changes;
  unread_ = response.pending();
  sent_.push_back(std::move(sent));
  return absl::OkStatus();
}

absl::Status Publisher::Publish(const v1::DocumentChange& change, const Delivery& delivery,
                                const std::stop_token& stop) {
  const auto send = [&](const std::string& topic, Bytes value) {
    return producer_.Send({topic, change.id(), value, MakeHeaders(change)}, delivery, stop);
  };
  absl::Status sent = send(route_.topic, change.document());
  const std::string& dead_letter_topic = config_.common.dead_letter_topic;
  if (absl::IsOutOfRange(sent) && !dead_letter_topic.empty()) {
    dead_letters_.Increment();
    monitor_.log(
        fmt::format("{} A notice goes to {}.", couchdb_agent::Message(sent), dead_letter_topic));
    sent = send(dead_letter_topic,
                fmt::format(R"({{"error":"too_large","bytes":{}}})", change.document().size()));
  }
  RETURN_IF_ERROR(sent);
  return change.deleted() ? send(route_.topic, std::nullopt) : absl::OkStatus();
}

Headers Publisher::MakeHeaders(const v1::DocumentChange& change) const {
  Headers headers(rd_kafka_headers_new(3));
  AddHeader(headers, kDatabaseHeader, start_.database);
  AddHeader(headers, "couchdb.rev", change.rev());
  AddHeader(headers, "couchdb.seq", change.seq());
  return headers;
}

absl::Status Publisher::SaveCheckpoint(bool at_once, const std::stop_token& stop) {
  {
    const std::lock_guard lock(mutex_);
    for (; !sent_.empty() && sent_.front().delivery.confirmed(); sent_.pop_front()) {
      confirmed_ = std::move(sent_.front().next);
      unconfirmed_ -= sent_.front().changes;
      published_.Increment(sent_.front().changes);
    }
    lag_.Set(static_cast<double>(unconfirmed_ + unread_));
  }
  if (!saving_.confirmed()) return absl::OkStatus();
  started_ = !saved_.seq.empty();
  const auto now = std::chrono::steady_clock::now();
  if (confirmed_ == saved_ || (now < next_save_ && !at_once)) return absl::OkStatus();
  const std::string value = SerializeCheckpoint(confirmed_);
  RETURN_IF_ERROR(producer_.Send(
      {config_.checkpoint_topic, key_, value, nullptr, kCheckpointPartition}, saving_, stop));
  saved_ = confirmed_;
  next_save_ = now + kSaveInterval;
  return absl::OkStatus();
}

bool Publisher::settled() {
  const std::lock_guard lock(mutex_);
  return sent_.empty() && confirmed_ == saved_ && saving_.confirmed();
}

}  // namespace couchsync::kafka
