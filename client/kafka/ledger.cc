#include "client/kafka/ledger.h"

#include <fmt/format.h>

#include <chrono>
#include <limits>
#include <map>
#include <span>
#include <utility>

#include "proto/support/status_macros.h"

namespace couchsync::kafka {
namespace {

// Wide enough for the agent to sort across, and narrow enough to drain in a rebalance.
constexpr size_t kLedgerBytes = size_t{64} << 20;

std::string_view Meaning(v1::RefusalCode code) {
  switch (code) {
    case v1::REFUSAL_CODE_INVALID_KEY:
      return "its id field is missing or empty, starts with _, or is too long";
    case v1::REFUSAL_CODE_INVALID_VALUE:
      return "a value does not fit its type";
    case v1::REFUSAL_CODE_INVALID_DOCUMENT:
      return "it is not a valid JSON object or event, or has a field that CouchDB reserves";
    case v1::REFUSAL_CODE_TOO_LARGE:
      return "it is too large";
    case v1::REFUSAL_CODE_FORBIDDEN:
      return "the database's validation function forbids it";
    default:
      return "it cannot be applied";
  }
}

// For the log, so without the refusal's id and reason, which quote the record.
std::string DescribeRefusal(const SinkBatch& batch, size_t index, v1::RefusalCode code) {
  const SinkBatch::Entry& entry = batch.entries[index];
  std::string text = fmt::format("The record at offset {} of {}, partition {}, was refused: {}.",
                                 entry.offset, batch.topic, entry.partition, Meaning(code));
  const auto hint = batch.hints.find(index);
  if (hint != batch.hints.end() && !hint->second.empty()) text += " " + hint->second + ".";
  return text;
}

// The record's own headers, and Kafka Connect's for a dead letter.
Headers DeadLetterHeaders(const SinkBatch& batch, size_t index, const v1::Refusal& refusal) {
  const SinkBatch::Entry& entry = batch.entries[index];
  rd_kafka_headers_t* own = nullptr;
  Headers headers(rd_kafka_message_headers(entry.record.get(), &own) == 0
                      ? rd_kafka_headers_copy(own)
                      : rd_kafka_headers_new(0));
  AddHeader(headers, "__connect.errors.topic", batch.topic);
  AddHeader(headers, "__connect.errors.partition", std::to_string(entry.partition));
  AddHeader(headers, "__connect.errors.offset", std::to_string(entry.offset));
  AddHeader(headers, "__connect.errors.exception.class.name", v1::RefusalCode_Name(refusal.code()));
  AddHeader(headers, "__connect.errors.exception.message", refusal.reason());
  return headers;
}

}  // namespace

Ledger::Ledger(Parts parts)
    : parts_(std::move(parts)),
      records_(prometheus::BuildCounter()
                   .Name("couchsync_kafka_sink_records_total")
                   .Help("Records that the sink has dealt with, by outcome.")
                   .Register(parts_.monitor.registry)),
      // The window is kept by full(), so that Write never waits.
      writer_(parts_.pipeline, {.window_bytes = std::numeric_limits<size_t>::max(),
                                .on_result = [this](const v1::WriteBatchResponse& result) {
                                  const std::lock_guard lock(mutex_);
                                  results_.push_back(result);
                                  return absl::OkStatus();
                                }}) {}

absl::Status Ledger::Submit(SinkBatch batch) {
  Pending pending;
  if (batch.truncate) {
    pending.truncated = std::async(std::launch::async, [this, entity = batch.topic] {
      return writer_.Truncate(entity).status();
    });
  } else if (!batch.rows.empty()) {
    RETURN_IF_ERROR(writer_.Write(std::exchange(batch.request, {})));
  }
  doomed_ |= parts_.dead_letters == nullptr && !batch.refused.empty();
  pending_bytes_ += batch.bytes;
  pending.batch = std::move(batch);
  pending_.push_back(std::move(pending));
  return absl::OkStatus();
}

bool Ledger::full() const {
  return doomed_ || pending_bytes_ >= kLedgerBytes ||
         (!pending_.empty() && pending_.back().batch.truncate);
}

absl::Status Ledger::Settle() {
  if (parts_.dead_letters != nullptr) RETURN_IF_ERROR(parts_.dead_letters->Poll(0));
  while (!pending_.empty()) {
    Pending& oldest = pending_.front();
    const SinkBatch& batch = oldest.batch;
    if (!oldest.letters) {
      ASSIGN_OR_RETURN(const bool answered, TakeResult(oldest));
      if (!answered) break;
      RETURN_IF_ERROR(SendDeadLetters(batch, oldest.letters.emplace()));
    }
    if (!oldest.letters->confirmed()) break;
    Count(batch.topic, "dead_lettered", batch.refused.size());
    MarkDone(batch, batch.entries.size());
    pending_bytes_ -= batch.bytes;
    pending_.pop_front();
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Ledger::TakeResult(Pending& oldest) {
  SinkBatch& batch = oldest.batch;
  if (batch.truncate) {
    if (oldest.truncated.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      return false;
    RETURN_IF_ERROR(oldest.truncated.get());
    Count(batch.topic, "deleted", 1);
    return true;
  }
  v1::WriteBatchResponse result;
  if (!batch.rows.empty()) {
    const std::lock_guard lock(mutex_);
    if (results_.empty()) {
      RETURN_IF_ERROR(writer_.status());
      return false;
    }
    result = std::move(results_.front());
    results_.pop_front();
  }
  if (result.has_error()) return couchdb_agent::ToStatus(result.error());
  Count(batch.topic, "written", result.written());
  Count(batch.topic, "deleted", result.deleted());
  Count(batch.topic, "unchanged", result.unchanged());
  const size_t without_row = batch.entries.size() - batch.rows.size() - batch.refused.size();
  Count(batch.topic, "skipped", result.skipped() + without_row);
  for (const v1::Refusal& refusal : result.refused()) {
    if (refusal.index() < 0 || refusal.index() >= std::ssize(batch.rows)) {
      return absl::InternalError("The agent refused a row that was not sent");
    }
    batch.refused[batch.rows[refusal.index()]] = refusal;
  }
  return true;
}

absl::Status Ledger::SendDeadLetters(const SinkBatch& batch, const Delivery& letters) {
  for (const auto& [index, refusal] : batch.refused) {
    const std::string description = DescribeRefusal(batch, index, refusal.code());
    if (parts_.dead_letters == nullptr) {
      MarkDone(batch, index);
      return absl::FailedPreconditionError(
          description +
          " To go on past such records, and keep each with its full reason, set "
          "errors.deadletterqueue.topic.name.");
    }
    parts_.monitor.log(fmt::format("{} It goes to {}.", description, parts_.dead_letter_topic));
    const rd_kafka_message_t& record = *batch.entries[index].record;
    RETURN_IF_ERROR(
        parts_.dead_letters->Send({parts_.dead_letter_topic, KeyOf(record), ValueOf(record),
                                   DeadLetterHeaders(batch, index, refusal)},
                                  letters, parts_.stop));
  }
  return absl::OkStatus();
}

void Ledger::MarkDone(const SinkBatch& batch, size_t entries) {
  std::map<int32_t, int64_t> last;
  for (const SinkBatch::Entry& entry : std::span(batch.entries).first(entries)) {
    last[entry.partition] = entry.offset - (entry.awaits_next ? 1 : 0);
  }
  for (const auto& [partition, offset] : last) {
    parts_.member.MarkDone(batch.topic, partition, offset);
  }
}

void Ledger::Count(const std::string& topic, const char* outcome, size_t records) {
  records_.Add({{"topic", topic}, {"outcome", outcome}}).Increment(static_cast<double>(records));
}

}  // namespace couchsync::kafka
