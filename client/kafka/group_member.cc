#include "client/kafka/group_member.h"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr std::chrono::seconds kLeaveTime{4};
constexpr int kLeavePollMilliseconds = 20;

std::chrono::milliseconds PollInterval(rd_kafka_t* handle) {
  std::array<char, 32> text{};
  size_t size = text.size();
  rd_kafka_conf_get(rd_kafka_conf(handle), "max.poll.interval.ms", text.data(), &size);
  return std::chrono::milliseconds(std::atoi(text.data()));
}

absl::Status Checked(const char* action, const KafkaError& error) {
  return error ? KafkaFailure(action, rd_kafka_error_code(error.get())) : absl::OkStatus();
}

// librdkafka goes on after any other error without passing over a record.
bool EndsConsumer(rd_kafka_resp_err_t error) {
  switch (error) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_INCONSISTENT_GROUP_PROTOCOL:
    case RD_KAFKA_RESP_ERR_INVALID_SESSION_TIMEOUT:
    case RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET:
    case RD_KAFKA_RESP_ERR__BAD_COMPRESSION:
    case RD_KAFKA_RESP_ERR__BAD_MSG:
    case RD_KAFKA_RESP_ERR__NOT_IMPLEMENTED:
    case RD_KAFKA_RESP_ERR__FATAL:
      return true;
    default:
      return false;
  }
}

}  // namespace

GroupMember::GroupMember(Revoking revoking, Monitor& monitor)
    : revoking_(std::move(revoking)),
      monitor_(monitor),
      rebalances_(prometheus::BuildCounter()
                      .Name("couchsync_kafka_sink_rebalances_total")
                      .Help("Assignments that the sink got from its group.")
                      .Register(monitor.registry)
                      .Add({})) {}

absl::StatusOr<std::unique_ptr<GroupMember>> GroupMember::Join(const SinkConfig& config,
                                                               Revoking revoking, Monitor& monitor,
                                                               const std::stop_token& stop) {
  std::unique_ptr<GroupMember> member(new GroupMember(std::move(revoking), monitor));
  Connection::Options options{
      // Kafka Connect's name for the group, so that a sink goes on where a connector stopped.
      .defaults = {{"group.id", "connect-" + config.common.name},
                   {"auto.offset.reset", "earliest"},
                   {"auto.commit.interval.ms", "1000"},
                   {"topic.metadata.refresh.interval.ms", "10000"},
                   {"check.crcs", "true"}},
      .properties = config.common.consumer,
      // librdkafka commits what MarkDone stored: on a timer, and as it gives up a partition.
      .required = {{"enable.auto.commit", "true"}, {"enable.auto.offset.store", "false"}},
      .on_rebalance = [self = member.get()](rd_kafka_resp_err_t event, auto& partitions) {
        event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS ? self->Assign(partitions)
                                                      : self->Revoke(partitions);
      }};
  ASSIGN_OR_RETURN(member->connection_, Connection::Open(std::move(options), monitor, stop));
  rd_kafka_t* const handle = member->connection_->get();
  member->patience_ = PollInterval(handle) * 3 / 4;
  member->records_.reset(rd_kafka_queue_new(handle));
  rd_kafka_poll_set_consumer(handle);

  const Partitions topics(rd_kafka_topic_partition_list_new(0));
  for (const SinkRoute& route : config.routes) {
    rd_kafka_topic_partition_list_add(topics.get(), route.topic.c_str(), RD_KAFKA_PARTITION_UA);
  }
  if (const auto error = rd_kafka_subscribe(handle, topics.get())) {
    return KafkaFailure("subscribe to the topics", error);
  }
  return member;
}

GroupMember::~GroupMember() {
  if (!connection_) return;
  revoking_ = [] { return true; };
  const Queue events(rd_kafka_queue_new(connection_->get()));
  if (KafkaError(rd_kafka_consumer_close_queue(connection_->get(), events.get()))) return;
  const auto deadline = std::chrono::steady_clock::now() + kLeaveTime;
  while (rd_kafka_consumer_closed(connection_->get()) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      monitor_.log("Kafka did not confirm the last offsets, so some records may be read again");
      Connection::Abandon(std::move(connection_));
      return;
    }
    rd_kafka_queue_poll_callback(events.get(), kLeavePollMilliseconds);
  }
}

absl::Status GroupMember::Serve(int milliseconds) {
  while (const Message event{rd_kafka_consumer_poll(connection_->get(), milliseconds)}) {
    // A record on this queue would be passed over.
    if (event->err == 0) return absl::InternalError("Kafka gave a record among its events");
    RETURN_IF_ERROR(Report(*event));
  }
  RETURN_IF_ERROR(connection_->status());
  return status_;
}

absl::StatusOr<Message> GroupMember::Take(int milliseconds) {
  Message record(rd_kafka_consume_queue(records_.get(), milliseconds));
  if (!record || record->err == 0) return record;
  RETURN_IF_ERROR(Report(*record));
  return nullptr;
}

void GroupMember::MarkDone(const std::string& topic, int32_t partition, int64_t offset) {
  const Partitions next(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(next.get(), topic.c_str(), partition)->offset = offset + 1;
  // It fails for a partition that is no longer ours, whose new owner reads these records again.
  rd_kafka_offsets_store(connection_->get(), next.get());
}

void GroupMember::Assign(rd_kafka_topic_partition_list_t& partitions) {
  rd_kafka_t* const handle = connection_->get();
  for (const rd_kafka_topic_partition_t& each : Elements(partitions)) {
    const Queue fetched(rd_kafka_queue_get_partition(handle, each.topic, each.partition));
    if (fetched) rd_kafka_queue_forward(fetched.get(), records_.get());
  }
  if (IsCooperative()) {
    const KafkaError error(rd_kafka_incremental_assign(handle, &partitions));
    status_.Update(Checked("take partitions", error));
  } else if (const auto error = rd_kafka_assign(handle, &partitions)) {
    status_.Update(KafkaFailure("take partitions", error));
  }
  rebalances_.Increment();
  monitor_.ready = true;
  monitor_.log(fmt::format("Took {} partitions", partitions.cnt));
}

void GroupMember::Revoke(rd_kafka_topic_partition_list_t& partitions) {
  const bool drained = revoking_();
  if (evicted()) monitor_.ready = false;
  if (IsCooperative()) {
    if (!drained && !evicted()) {
      // The partitions that stay would go on after the records that were dropped.
      status_.Update(
          absl::DeadlineExceededError("CouchDB did not store what was under way in time for a "
                                      "rebalance. Start the sink again"));
    }
    const KafkaError error(rd_kafka_incremental_unassign(connection_->get(), &partitions));
    status_.Update(Checked("give up partitions", error));
  } else if (const auto error = rd_kafka_assign(connection_->get(), nullptr)) {
    status_.Update(KafkaFailure("give up partitions", error));
  }
  monitor_.log(fmt::format("Gave up {} partitions{}", partitions.cnt,
                           drained ? "" : ", and dropped the records that were under way"));
}

bool GroupMember::IsCooperative() const {
  const char* const protocol = rd_kafka_rebalance_protocol(connection_->get());
  return protocol != nullptr && std::string_view(protocol) == "COOPERATIVE";
}

absl::Status GroupMember::Report(const rd_kafka_message_t& error) {
  if (error.err == RD_KAFKA_RESP_ERR__PARTITION_EOF) return absl::OkStatus();
  monitor_.errors.Increment();
  const std::string text = fmt::format("Kafka: {}", rd_kafka_message_errstr(&error));
  if (EndsConsumer(error.err)) return absl::UnavailableError(text);
  monitor_.log(text);
  return absl::OkStatus();
}

}  // namespace couchsync::kafka
