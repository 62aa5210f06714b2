#include "client/kafka/batcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "client/formats/refusal.h"
#include "proto/support/json_text.h"
#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

using RecordKind = formats::Record::Kind;

// What a record costs beside its key and value, so that tiny ones fill the window too.
constexpr size_t kRecordOverheadBytes = 128;
// Bounds on what a request holds beside its changes and columns, and on the framing of one.
constexpr size_t kRequestOverheadBytes = 1024;
constexpr size_t kFramingBytes = 8;

bool IsFromSource(const rd_kafka_message_t& message) {
  rd_kafka_headers_t* headers = nullptr;
  const void* value = nullptr;
  size_t size = 0;
  return rd_kafka_message_headers(&message, &headers) == 0 &&
         rd_kafka_header_get_last(headers, kDatabaseHeader, &value, &size) == 0;
}

// As Debezium names a topic unless it is told to route several tables to one.
bool IsNamedAfter(const std::string& topic, const std::string& table) {
  return absl::EqualsIgnoreCase(topic, table) || absl::EndsWithIgnoreCase(topic, "." + table);
}

}  // namespace

Batcher::Batcher(const SinkConfig& config, Pipeline& pipeline, const Connection& connection,
                 Submit submit)
    : config_(config),
      pipeline_(pipeline),
      connection_(connection),
      submit_(std::move(submit)),
      max_request_bytes_(pipeline.max_batch_bytes() - kRequestOverheadBytes) {
  for (const SinkRoute& route : config.routes) {
    ResetDecoders(topics_.try_emplace(route.topic, route).first->second);
  }
}

void Batcher::ResetDecoders(Topic& topic) const {
  const std::vector<std::string>& keys = topic.route.id_fields;
  // Whoever routes several tables to one topic means them to be one.
  topic.decoder.emplace(
      formats::Options{.format = config_.format, .keys = keys, .mix_tables = true});
  topic.document_decoder.emplace(
      formats::Options{.format = formats::Format::kJson, .keys = keys, .verbatim = true});
}

absl::Status Batcher::Add(Message message) {
  Topic& topic = topics_.find(std::string_view(rd_kafka_topic_name(message->rkt)))->second;
  Partition& partition = topic.partitions[message->partition];
  if (message->offset > partition.next_offset) {
    partition.has_gap = true;
    partition.history.OnGap();
  }
  partition.next_offset = message->offset + 1;
  refused_here_ = false;
  const bool has_row = Decode(topic, *message, partition.history);
  const auto is = [&](RecordKind kind) { return has_row && record_.kind == kind; };
  if (is(RecordKind::kChange)) RETURN_IF_ERROR(AddChange(topic));
  if (is(RecordKind::kTruncate)) RETURN_IF_ERROR(CheckTruncate(topic.route, partition));
  if (is(RecordKind::kTruncate)) {
    RETURN_IF_ERROR(Flush());
    topic.batch.truncate = true;
  }

  SinkBatch& batch = topic.batch;
  if (is(RecordKind::kRefused)) {
    v1::Refusal& refusal = batch.refused[batch.entries.size()];
    refusal.set_code(record_.code);
    refusal.set_reason(formats::ReasonWithRemedy(record_));
    batch.hints[batch.entries.size()] = refused_here_ ? refusal.reason() : record_.remedy;
  }
  const bool dead_letters = !config_.common.dead_letter_topic.empty();
  batch.bytes += message->key_len + message->len + kRecordOverheadBytes;
  batch.entries.push_back(
      {message->partition, message->offset, partition.history.awaits_tombstone});
  if (dead_letters) batch.entries.back().record = std::move(message);
  return batch.truncate || (is(RecordKind::kRefused) && !dead_letters) ? Flush() : absl::OkStatus();
}

bool Batcher::Decode(Topic& topic, const rd_kafka_message_t& message,
                     formats::PartitionHistory& history) {
  const Bytes key = KeyOf(message);
  const Bytes value = ValueOf(message);
  if (!IsFromSource(message)) return topic.decoder->Decode(key, value, history, record_);
  if (value || !key) return topic.document_decoder->Decode(key, value, history, record_);
  // The key is the id itself, even one such as "a", with its quotes, that reads as JSON.
  const std::string id = fmt::format(R"({{"_id":{}}})", couchdb_agent::Quoted(*key));
  return topic.document_decoder->Decode(id, value, history, record_);
}

absl::Status Batcher::AddChange(Topic& topic) {
  if (record_.table != topic.table && record_.table->keys != topic.route.id_fields) {
    Refuse(v1::REFUSAL_CODE_INVALID_KEY,
           fmt::format("It spells its id field {}, and topics-to-id-fields-mapping has {}",
                       fmt::join(record_.table->keys, "+"), fmt::join(topic.route.id_fields, "+")),
           "");
    // A decoder keeps to the first spelling that it meets, and would refuse the right one.
    ResetDecoders(topic);
    return absl::OkStatus();
  }
  const size_t size = record_.change.ByteSizeLong() + kFramingBytes;
  if (!topic.batch.rows.empty() &&
      (record_.table != topic.table || topic.request_bytes + size > max_request_bytes_)) {
    RETURN_IF_ERROR(Flush(topic));
  }
  v1::WriteBatchRequest& request = topic.batch.request;
  if (topic.batch.rows.empty()) {
    topic.table = record_.table;
    *request.mutable_columns() = record_.table->columns;
    topic.request_bytes = request.ByteSizeLong();
  }
  if (topic.request_bytes + size > max_request_bytes_) {
    Refuse(v1::REFUSAL_CODE_TOO_LARGE,
           fmt::format("It has {} bytes, and the agent takes {}", size, max_request_bytes_), "");
    return absl::OkStatus();
  }
  topic.request_bytes += size;
  topic.batch.rows.push_back(topic.batch.entries.size());
  *request.add_changes() = std::move(record_.change);
  return absl::OkStatus();
}

// Records of other partitions have no order against a truncate, and its replay would remove rows
// whose offsets are committed.
absl::Status Batcher::CheckTruncate(const SinkRoute& route, const Partition& partition) {
  ASSIGN_OR_RETURN(const int partitions, connection_.CountPartitions(route.topic));
  const auto topics = std::ranges::count_if(config_.routes, [&](const SinkRoute& other) {
    return pipeline_.Database(other.topic) == pipeline_.Database(route.topic);
  });
  if (partitions > 1 || topics > 1) {
    Refuse(v1::REFUSAL_CODE_REJECTED,
           "It is a truncate, and the database is fed by several partitions, between which Kafka "
           "keeps no order",
           "Give the table a topic of one partition and a database of its own");
  } else if (partition.history.has_several_tables) {
    Refuse(v1::REFUSAL_CODE_REJECTED, "It truncates one table, and the topic carries several",
           "Give each table a topic and a database of its own");
  } else if (partition.has_gap && !IsNamedAfter(route.topic, record_.table->name)) {
    Refuse(v1::REFUSAL_CODE_REJECTED,
           "It truncates one table, and the topic's earlier records may be of others",
           "Give the table a topic named TABLE or PREFIX.TABLE");
  }
  return absl::OkStatus();
}

void Batcher::Refuse(v1::RefusalCode code, std::string reason, std::string remedy) {
  refused_here_ = true;
  record_.kind = RecordKind::kRefused;
  record_.code = code;
  record_.reason = std::move(reason);
  record_.remedy = std::move(remedy);
}

absl::Status Batcher::Flush() {
  for (auto& [name, topic] : topics_) RETURN_IF_ERROR(Flush(topic));
  return absl::OkStatus();
}

absl::Status Batcher::Flush(Topic& topic) {
  if (topic.batch.entries.empty()) return absl::OkStatus();
  SinkBatch batch = std::exchange(topic.batch, {});
  batch.topic = topic.route.topic;
  batch.request.set_entity(batch.topic);
  batch.request.set_continue_on_refusal(true);
  return submit_(std::move(batch));
}

}  // namespace couchsync::kafka
