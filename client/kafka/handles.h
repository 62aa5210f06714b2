#pragma once

// Ownership of librdkafka's handles.

#include <librdkafka/rdkafka.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace couchsync::kafka {

template <auto Destroy>
struct Destroyer {
  void operator()(auto* handle) const { Destroy(handle); }
};

template <typename Type, auto Destroy>
using Owned = std::unique_ptr<Type, Destroyer<Destroy>>;

using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Partitions = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;
using Headers = Owned<rd_kafka_headers_t, rd_kafka_headers_destroy>;
using KafkaError = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;

// A key or a value. Kafka tells a missing one from an empty one.
using Bytes = std::optional<std::string_view>;

inline Bytes ToBytes(const void* data, size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}
inline Bytes KeyOf(const rd_kafka_message_t& record) { return ToBytes(record.key, record.key_len); }
inline Bytes ValueOf(const rd_kafka_message_t& record) {
  return ToBytes(record.payload, record.len);
}

inline std::span<rd_kafka_topic_partition_t> Elements(const rd_kafka_topic_partition_list_t& list) {
  return {list.elems, static_cast<size_t>(list.cnt)};
}

inline void AddHeader(const Headers& headers, const char* name, std::string_view value) {
  rd_kafka_header_add(headers.get(), name, -1, value.data(), std::ssize(value));
}

// Marks the records of kafka-source, whose key is a document id and whose value a document.
inline constexpr char kDatabaseHeader[] = "couchdb.database";

}  // namespace couchsync::kafka
