#pragma once

#include <prometheus/counter.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "client/kafka/config.h"
#include "client/kafka/connection.h"

namespace couchsync::kafka {

// A member of a consumer group, which commits only the offsets that it is told are done. Records
// arrive apart from the group's events, so a caller that has no room for records keeps its place by
// calling Serve. For one thread.
class GroupMember {
 public:
  // Called inside Serve before partitions are given up. It returns true if everything that was
  // taken is done, and false if it was dropped.
  using Revoking = std::function<bool()>;

  static absl::StatusOr<std::unique_ptr<GroupMember>> Join(const SinkConfig& config,
                                                           Revoking revoking, Monitor& monitor,
                                                           const std::stop_token& stop);
  // Commits and leaves the group, waiting a few seconds at most. Every Message must be gone.
  ~GroupMember();

  // Handles rebalances and errors, waiting up to `milliseconds` for one.
  absl::Status Serve(int milliseconds);

  // The next record, or null if none came in time.
  absl::StatusOr<Message> Take(int milliseconds);

  // Every record of the partition up to and including `offset` is done.
  void MarkDone(const std::string& topic, int32_t partition, int64_t offset);

  // The group has given this member's partitions to another.
  bool evicted() const { return rd_kafka_assignment_lost(connection_->get()) != 0; }

  // How long `revoking` may take before the group goes on without this member.
  std::chrono::milliseconds patience() const { return patience_; }

  const Connection& connection() const { return *connection_; }

 private:
  GroupMember(Revoking revoking, Monitor& monitor);

  void Assign(rd_kafka_topic_partition_list_t& partitions);
  void Revoke(rd_kafka_topic_partition_list_t& partitions);
  bool IsCooperative() const;
  absl::Status Report(const rd_kafka_message_t& error);

  Revoking revoking_;
  Monitor& monitor_;
  prometheus::Counter& rebalances_;
  std::chrono::milliseconds patience_{0};
  absl::Status status_;
  std::unique_ptr<Connection> connection_;
  Queue records_;
};

}  // namespace couchsync::kafka
