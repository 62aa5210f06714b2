#include "client/kafka/checkpoint_topic.h"

#include <fmt/format.h>

#include <chrono>
#include <optional>
#include <string>

#include "client/kafka/connection.h"
#include "client/lib/retry.h"
#include "proto/support/error.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr int kAdminMilliseconds = 3000;
constexpr int kCheckpointPollMilliseconds = 100;
constexpr std::chrono::seconds kCheckpointReadTime{60};
constexpr int kLookUps = 20;
constexpr std::chrono::milliseconds kLookUpPause{500};
// Only closed segments are compacted, and every start reads the rest.
constexpr char kSegmentBytes[] = "16777216";

using AdminReply = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;

// Null if no answer came in time.
AdminReply AwaitReply(const Queue& replies) {
  AdminReply reply(rd_kafka_queue_poll(replies.get(), kAdminMilliseconds));
  if (reply && rd_kafka_event_error(reply.get()) != 0) reply.reset();
  return reply;
}

rd_kafka_resp_err_t CreateCompactedTopic(rd_kafka_t* handle, const std::string& name) {
  constexpr int kBrokersDefault = -1;
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> topic(
      rd_kafka_NewTopic_new(name.c_str(), 1, kBrokersDefault, nullptr, 0));
  rd_kafka_NewTopic_set_config(topic.get(), "cleanup.policy", "compact");
  rd_kafka_NewTopic_set_config(topic.get(), "segment.bytes", kSegmentBytes);
  rd_kafka_NewTopic_t* topics = topic.get();
  const Queue replies(rd_kafka_queue_new(handle));
  rd_kafka_CreateTopics(handle, &topics, 1, nullptr, replies.get());
  const AdminReply reply = AwaitReply(replies);
  if (!reply) return RD_KAFKA_RESP_ERR__FAIL;
  size_t count = 0;
  const auto** results =
      rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(reply.get()), &count);
  return count == 1 ? rd_kafka_topic_result_error(*results) : RD_KAFKA_RESP_ERR__FAIL;
}

// Whether the topic was there before, and so may hold checkpoints. If not, it is created. A broker
// that has just started may not know of it yet, so one answer that it is missing is not enough.
absl::StatusOr<bool> FindOrCreate(const Connection& connection, const std::string& topic,
                                  Monitor& monitor, const std::stop_token& stop) {
  absl::Status found = connection.CountPartitions(topic).status();
  if (absl::IsNotFound(found)) {
    const rd_kafka_resp_err_t error = CreateCompactedTopic(connection.get(), topic);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) return false;
    if (error != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS) {
      monitor.log(fmt::format("Cannot create the topic {}; looking for it again", topic));
    }
    for (int i = 0; i < kLookUps && absl::IsNotFound(found); ++i) {
      SleepFor(kLookUpPause, stop);
      if (stop.stop_requested()) return absl::CancelledError("Stopped");
      found = connection.CountPartitions(topic).status();
    }
    // To start without it could skip whatever came after a checkpoint that it holds.
    if (absl::IsNotFound(found)) {
      return absl::FailedPreconditionError(
          fmt::format("The checkpoint topic {} can be neither found nor created. Create it with "
                      "cleanup.policy=compact, or name another in checkpoint-topic.",
                      topic));
    }
  }
  RETURN_IF_ERROR(found);
  return true;
}

std::optional<std::string> AskCleanupPolicy(rd_kafka_t* handle, const std::string& name) {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> topic(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name.c_str()));
  rd_kafka_ConfigResource_t* topics = topic.get();
  const Queue replies(rd_kafka_queue_new(handle));
  rd_kafka_DescribeConfigs(handle, &topics, 1, nullptr, replies.get());
  const AdminReply reply = AwaitReply(replies);
  if (!reply) return std::nullopt;
  size_t count = 0;
  const auto** resources = rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(reply.get()), &count);
  if (count != 1) return std::nullopt;
  const auto** entries = rd_kafka_ConfigResource_configs(*resources, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* const value = rd_kafka_ConfigEntry_value(entry);
    const std::string_view setting = rd_kafka_ConfigEntry_name(entry);
    if (setting == "cleanup.policy" && value != nullptr) return value;
  }
  return std::nullopt;
}

absl::StatusOr<Properties> ReadToEnd(rd_kafka_t* handle, const std::string& topic,
                                     const std::stop_token& stop) {
  const std::string action = "read the checkpoints in " + topic;
  const Partitions start(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(start.get(), topic.c_str(), kCheckpointPartition)->offset =
      RD_KAFKA_OFFSET_BEGINNING;
  if (const auto error = rd_kafka_assign(handle, start.get())) return KafkaFailure(action, error);

  Properties last;
  auto progress = std::chrono::steady_clock::now();
  while (!stop.stop_requested()) {
    const Message record(rd_kafka_consumer_poll(handle, kCheckpointPollMilliseconds));
    if (!record) {
      if (std::chrono::steady_clock::now() < progress + kCheckpointReadTime) continue;
      return KafkaFailure(action, RD_KAFKA_RESP_ERR__TIMED_OUT);
    }
    if (record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return last;
    if (record->err != 0) return KafkaFailure(action, record->err);
    progress = std::chrono::steady_clock::now();
    const std::string key(KeyOf(*record).value_or(""));
    last[key] = ValueOf(*record).value_or("");
    if (record->len == 0) last.erase(key);
  }
  return absl::CancelledError("Stopped");
}

}  // namespace

absl::StatusOr<Properties> ReadCheckpointTopic(const SourceConfig& config, Monitor& monitor,
                                               const std::stop_token& stop) {
  const std::string& topic = config.checkpoint_topic;
  // librdkafka wants a group even of a consumer that never joins one.
  Connection::Options options{.defaults = {{"group.id", "connect-" + config.common.name}},
                              .properties = config.common.consumer};
  options.properties["enable.auto.commit"] = "false";
  options.properties["enable.partition.eof"] = "true";
  options.properties.erase("allow.auto.create.topics");
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(std::move(options), monitor, stop));

  ASSIGN_OR_RETURN(const bool existed, FindOrCreate(*connection, topic, monitor, stop));
  if (!existed) return Properties();

  const std::optional<std::string> policy = AskCleanupPolicy(connection->get(), topic);
  if (!policy) {
    monitor.log(
        fmt::format("Kafka does not say if {} has cleanup.policy=compact, as it must", topic));
  } else if (*policy != "compact") {
    return absl::FailedPreconditionError(
        fmt::format("The checkpoint topic {} has cleanup.policy={}, so checkpoints would expire. "
                    "Set it to compact.",
                    topic, *policy));
  }
  return ReadToEnd(connection->get(), topic, stop);
}

}  // namespace couchsync::kafka
