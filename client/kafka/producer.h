#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "client/kafka/connection.h"

namespace couchsync::kafka {

// Follows a group of records: it is confirmed once Kafka has stored them all. Copies are the same
// group, and any thread may use them.
class Delivery {
 public:
  bool confirmed() const { return *unconfirmed_ == 0; }

 private:
  friend class Producer;
  std::shared_ptr<std::atomic<int64_t>> unconfirmed_ = std::make_shared<std::atomic<int64_t>>();
};

// An idempotent producer with a bounded queue. Thread-safe. Confirmations arrive only while
// someone calls Poll.
class Producer {
 public:
  struct Record {
    std::string_view topic;
    Bytes key;
    Bytes value;
    Headers headers;
    int32_t partition = RD_KAFKA_PARTITION_UA;
  };

  static absl::StatusOr<std::unique_ptr<Producer>> Open(const Properties& properties,
                                                        Monitor& monitor,
                                                        const std::stop_token& stop);
  // Drops what is not confirmed.
  ~Producer();

  // Copies `record` into the queue, and waits while that is full. A failure leaves it out of
  // `delivery`, and is kOutOfRange for a record over message.max.bytes.
  absl::Status Send(Record record, const Delivery& delivery, const std::stop_token& stop);

  // Takes confirmations, waiting up to `milliseconds` for one. Once a record could not be
  // delivered, it returns that failure, and the record's group is never confirmed.
  absl::Status Poll(int milliseconds);

 private:
  Producer() = default;

  void Delivered(const rd_kafka_message_t& record);

  std::mutex mutex_;
  absl::Status failure_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace couchsync::kafka
