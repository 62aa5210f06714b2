#include "client/cli/batcher.h"

#include <algorithm>
#include <utility>

#include "client/cli/row_reader.h"
#include "client/cli/text.h"
#include "client/formats/refusal.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

// Small enough to keep every stage busy, and large enough that a message's own cost is lost in it.
constexpr size_t kBatchBytes = size_t{1} << 20;

// The tag and the length before a change.
constexpr size_t kChangeFramingBytes = 6;

}  // namespace

void Origins::Refuse(const google::protobuf::RepeatedPtrField<v1::Refusal>& refusals) {
  for (const v1::Refusal& refusal : refusals) {
    const size_t row = refusal.index();
    refused.push_back({.line = lines.at(row),
                       .id = refusal.id(),
                       .reason = refusal.reason(),
                       .original = originals.empty() ? "" : std::move(originals.at(row))});
  }
  std::ranges::stable_sort(refused, {}, &RefusedRow::line);
}

Batcher::Batcher(Target& target, BatchRules rules, Sink sink)
    : target_(target), rules_(std::move(rules)), sink_(std::move(sink)) {
  batch_.request.set_continue_on_refusal(true);
}

absl::Status Batcher::Add(formats::Record& record) {
  Origins& origins = batch_.origins;
  if (record.kind == formats::Record::Kind::kRefused) {
    Refuse(record, formats::ReasonWithRemedy(record));
  } else if (record.kind == formats::Record::Kind::kSkipped) {
    ++origins.skipped;
  } else {
    if (record.table != table_) RETURN_IF_ERROR(SwitchTable(record.table));
    if (record.kind == formats::Record::Kind::kTruncate) return Send();

    const size_t size = record.change.ByteSizeLong() + kChangeFramingBytes;
    if (size > room_) {
      Refuse(record, fmt::format("The row has {} bytes, and a message to the agent holds {}. Make "
                                 "the row smaller, or raise the agent's maxMessageBytes.",
                                 Grouped(size), Grouped(room_)));
    } else {
      if (change_bytes_ + size > std::min(room_, kBatchBytes)) RETURN_IF_ERROR(Send());
      change_bytes_ += size;
      if (record.change.operation() != v1::OPERATION_DELETE) ++origins.stores;
      batch_.request.add_changes()->Swap(&record.change);
      origins.lines.push_back(record.line);
      origins.bytes += sizeof(int64_t);
      if (rules_.keep_originals) {
        origins.bytes += sizeof(std::string) + record.original.size();
        origins.originals.push_back(record.original);
      }
    }
  }
  origins.last_line = record.line;
  const bool full = ++origins.records >= rules_.max_rows || origins.bytes >= 4 * kBatchBytes;
  return full ? Send() : absl::OkStatus();
}

void Batcher::Refuse(formats::Record& record, std::string reason) {
  RefusedRow row{.line = record.line, .id = ShownKey(record.key), .reason = std::move(reason)};
  if (rules_.keep_originals) row.original = std::move(record.original);
  batch_.origins.bytes += sizeof row + row.id.size() + row.reason.size() + row.original.size();
  batch_.origins.refused.push_back(std::move(row));
}

absl::Status Batcher::SwitchTable(const std::shared_ptr<const formats::Table>& table) {
  RETURN_IF_ERROR(Send());
  v1::WriteBatchRequest& request = batch_.request;
  ASSIGN_OR_RETURN(*request.mutable_entity(), target_.EntityFor(*table, rules_.drain));
  *request.mutable_columns() = table->columns;
  request.set_snapshot(!rules_.cdc && !table->is_change_stream);
  const size_t limit = target_.pipeline().max_batch_bytes();
  // The sink may set a few more flags.
  room_ = limit - std::min(limit, request.ByteSizeLong() + 16);
  table_ = table;
  return absl::OkStatus();
}

absl::Status Batcher::Send() {
  if (batch_.origins.records == 0) return absl::OkStatus();
  batch_.origins.entity = entity();
  batch_.origins.snapshot = batch_.request.snapshot();
  absl::Status status = sink_(batch_);
  batch_.request.clear_changes();
  batch_.origins = {};
  change_bytes_ = 0;
  return status;
}

absl::StatusOr<v1::PreviewBatchResponse> PreviewBatch(Target& target, Batch& batch, bool compare,
                                                      const std::stop_token& stop) {
  if (batch.request.changes().empty()) return v1::PreviewBatchResponse();
  ASSIGN_OR_RETURN(auto preview, target.pipeline().Preview(batch.request, compare, stop));
  batch.origins.Refuse(preview.refused());
  return preview;
}

}  // namespace couchsync::cli
