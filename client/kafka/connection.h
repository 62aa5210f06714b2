#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "absl/status/statusor.h"
#include "client/kafka/handles.h"
#include "client/kafka/monitor.h"
#include "client/kafka/properties.h"

namespace couchsync::kafka {

// One librdkafka client, whose warnings and errors go to the monitor. Thread-safe.
class Connection {
 public:
  struct Options {
    rd_kafka_type_t type = RD_KAFKA_CONSUMER;
    // The user's `properties` win over `defaults`, and may not contradict `required`.
    Properties defaults;
    Properties properties;
    Properties required;
    // Called by whoever polls.
    std::function<void(rd_kafka_resp_err_t, rd_kafka_topic_partition_list_t&)> on_rebalance;
    std::function<void(const rd_kafka_message_t&)> on_delivery;
  };

  // Returns once a broker has answered. A wrong property is kInvalidArgument, and is named.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(Options options, Monitor& monitor,
                                                          const std::stop_token& stop);
  // Every message and queue must be gone.
  ~Connection();

  // Leaves a client to the end of the process, where its destructor would wait for a broker that is
  // down. It no longer uses the monitor, and nobody may poll it.
  static void Abandon(std::unique_ptr<Connection> connection);

  rd_kafka_t* get() const { return handle_; }

  // OK, or the error after which this client cannot go on.
  absl::Status status() const;

  // Asks a broker. A topic that does not exist is kNotFound.
  absl::StatusOr<int> CountPartitions(const std::string& topic) const;

 private:
  Connection(Options options, Monitor& monitor) : options_(std::move(options)), monitor_(monitor) {}

  void SetCallbacks(rd_kafka_conf_t* conf);
  void Log(int level, std::string_view facility, const std::string& text);
  absl::Status AwaitBroker(const std::stop_token& stop);

  const Options options_;
  Monitor& monitor_;
  rd_kafka_t* handle_ = nullptr;
  std::mutex mutex_;  // Guards the two below.
  std::string last_failure_;
  bool abandoned_ = false;
};

// "Cannot `action`: " and librdkafka's words for `error`.
absl::Status KafkaFailure(std::string_view action, rd_kafka_resp_err_t error);

}  // namespace couchsync::kafka
