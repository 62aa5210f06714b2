#include "service/rpc/incoming_batch.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "proto/support/limits.h"
#include "proto/support/status_macros.h"
#include "service/rpc/wire.h"

namespace couchdb_agent::rpc {
namespace {

constexpr size_t kMaxCheckpointBytes = 64 << 10;
constexpr size_t kMaxWriterIdBytes = 256;
constexpr size_t kStepWireBytes = 96 << 10;
constexpr size_t kStepArenaBytes = 384 << 10;

v1::Refusal RefuseUnparsed(size_t row, Parsed parsed) {
  v1::Refusal refusal;
  refusal.set_index(static_cast<int32_t>(row));
  if (parsed == Parsed::kTooManyValues) {
    refusal.set_code(v1::REFUSAL_CODE_TOO_LARGE);
    refusal.set_reason("the row holds too many values; send its arrays and maps as JSON text");
  } else {
    refusal.set_code(v1::REFUSAL_CODE_INVALID_DOCUMENT);
    refusal.set_reason(
        "the change cannot be decoded: it has text that is not UTF-8, arrays or maps nested more "
        "than 32 deep, or damaged bytes");
  }
  return refusal;
}

}  // namespace

absl::Status IncomingBatch::Open(std::string_view bytes) {
  ASSIGN_OR_RETURN(changes_, ParseAllBut(v1::WriteBatchRequest::kChangesFieldNumber,
                                         kMaxBatchChanges, bytes, *header_));
  if (header_->writer_id().size() > kMaxWriterIdBytes) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("writerId must have at most {} bytes", kMaxWriterIdBytes));
  }
  const size_t checkpoint_bytes = header_->checkpoint().size();
  if (checkpoint_bytes <= kMaxCheckpointBytes) return absl::OkStatus();
  header_->clear_checkpoint();
  return MakeError(v1::ERROR_CODE_TOO_LARGE,
                   fmt::format("The checkpoint has {} bytes, and the limit is {}", checkpoint_bytes,
                               kMaxCheckpointBytes),
                   "Send a number that stands for the position.");
}

absl::StatusOr<mapping::MappedBatch> IncomingBatch::Translate(const mapping::EntityMapper& mapper,
                                                              size_t max_bytes) const {
  mapping::MappedBatch rows;
  rows.changes.reserve(changes_.size());
  size_t next = 0;
  size_t counted = 0;
  size_t bytes = 0;
  // An empty batch takes a step too, which checks its columns.
  do {
    RETURN_IF_ERROR(TranslateStep(mapper, next, rows));
    for (; counted < rows.changes.size(); ++counted) bytes += rows.changes[counted].TextBytes();
    if (bytes > max_bytes) {
      return MakeError(v1::ERROR_CODE_TOO_LARGE,
                       fmt::format("The batch's rows make more than {} bytes of JSON", max_bytes),
                       "Send fewer rows in a batch.");
    }
  } while (next < changes_.size());
  std::ranges::sort(rows.refused, {}, &v1::Refusal::index);
  return rows;
}

absl::Status IncomingBatch::TranslateStep(const mapping::EntityMapper& mapper, size_t& next,
                                          mapping::MappedBatch& rows) const {
  thread_local std::vector<char> first_block(kStepArenaBytes);
  google::protobuf::Arena arena(first_block.data(), first_block.size());
  auto& step = *google::protobuf::Arena::CreateMessage<v1::WriteBatchRequest>(&arena);
  step = *header_;

  std::vector<int32_t> row_of;
  for (size_t bytes = 0; next < changes_.size() && bytes < kStepWireBytes; ++next) {
    bytes += changes_[next].size() + 1;
    const Parsed parsed = ParseWithinBounds(changes_[next], *step.add_changes());
    if (parsed == Parsed::kWhole) {
      row_of.push_back(static_cast<int32_t>(next));
    } else {
      step.mutable_changes()->RemoveLast();
      rows.refused.push_back(RefuseUnparsed(next, parsed));
    }
  }

  ASSIGN_OR_RETURN(mapping::MappedBatch mapped, mapper.Map(step));
  for (mapping::Change& change : mapped.changes) {
    change.row = row_of[change.row];
    rows.changes.push_back(std::move(change));
  }
  for (v1::Refusal& refusal : mapped.refused) {
    refusal.set_index(row_of[refusal.index()]);
    rows.refused.push_back(std::move(refusal));
  }
  return absl::OkStatus();
}

}  // namespace couchdb_agent::rpc
