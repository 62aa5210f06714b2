#include "client/kafka/producer.h"

#include <fmt/format.h>

#include "absl/strings/escaping.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

constexpr int kFullQueueMilliseconds = 10;
constexpr size_t kQuotedKeyBytes = 200;

std::string Undeliverable(std::string_view topic, Bytes key, rd_kafka_resp_err_t error) {
  const std::string start(key.value_or("").substr(0, kQuotedKeyBytes));
  return fmt::format("The record with key \"{}\" did not reach the topic {}: {}.{}",
                     absl::Utf8SafeCEscape(start), topic, rd_kafka_err2str(error),
                     error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE
                         ? " Raise kafka.message.max.bytes and the topic's max.message.bytes."
                         : "");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Producer>> Producer::Open(const Properties& properties,
                                                         Monitor& monitor,
                                                         const std::stop_token& stop) {
  std::unique_ptr<Producer> producer(new Producer);
  Connection::Options options{
      .type = RD_KAFKA_PRODUCER,
      // A key goes to the partition that a Java producer would choose.
      .defaults = {{"partitioner", "murmur2_random"}, {"queue.buffering.max.kbytes", "32768"}},
      .properties = properties,
      .required = {{"enable.idempotence", "true"}, {"delivery.report.only.error", "false"}},
      .on_delivery = [self = producer.get()](const auto& record) { self->Delivered(record); }};
  ASSIGN_OR_RETURN(producer->connection_, Connection::Open(std::move(options), monitor, stop));
  return producer;
}

Producer::~Producer() {
  if (!connection_) return;
  // Each record owns a copy of its Delivery, which only its report frees.
  rd_kafka_purge(connection_->get(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
  rd_kafka_poll(connection_->get(), 0);
}

absl::Status Producer::Send(Record record, const Delivery& delivery, const std::stop_token& stop) {
  const std::string topic(record.topic);
  const std::string_view key = record.key.value_or(std::string_view());
  const std::string_view value = record.value.value_or(std::string_view());
  if (!record.headers) record.headers.reset(rd_kafka_headers_new(0));
  auto owner = std::make_unique<Delivery>(delivery);
  while (true) {
    ++*delivery.unconfirmed_;
    const rd_kafka_resp_err_t error = rd_kafka_producev(
        connection_->get(), RD_KAFKA_V_TOPIC(topic.c_str()), RD_KAFKA_V_PARTITION(record.partition),
        RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(key.data(), key.size()),
        RD_KAFKA_V_VALUE(const_cast<char*>(value.data()), value.size()),
        RD_KAFKA_V_HEADERS(record.headers.get()), RD_KAFKA_V_OPAQUE(owner.get()), RD_KAFKA_V_END);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      std::ignore = record.headers.release();
      std::ignore = owner.release();
      return absl::OkStatus();
    }
    --*delivery.unconfirmed_;
    if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      return absl::OutOfRangeError(Undeliverable(topic, record.key, error));
    }
    if (error != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
      RETURN_IF_ERROR(connection_->status());
      return absl::UnavailableError(Undeliverable(topic, record.key, error));
    }
    if (stop.stop_requested()) return absl::CancelledError("Stopped");
    RETURN_IF_ERROR(Poll(kFullQueueMilliseconds));
  }
}

absl::Status Producer::Poll(int milliseconds) {
  rd_kafka_poll(connection_->get(), milliseconds);
  RETURN_IF_ERROR(connection_->status());
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Producer::Delivered(const rd_kafka_message_t& record) {
  const std::unique_ptr<Delivery> delivery(static_cast<Delivery*>(record._private));
  if (record.err == RD_KAFKA_RESP_ERR_NO_ERROR) {
    --*delivery->unconfirmed_;
    return;
  }
  const std::lock_guard lock(mutex_);
  if (!failure_.ok()) return;
  failure_ = absl::UnavailableError(
      Undeliverable(rd_kafka_topic_name(record.rkt), KeyOf(record), record.err));
}

}  // namespace couchsync::kafka
