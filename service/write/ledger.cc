#include "service/write/ledger.h"

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "fmt/format.h"

namespace couchdb_agent::write {
namespace {

void SortByIndex(google::protobuf::RepeatedPtrField<v1::Refusal>& rows) {
  std::sort(rows.pointer_begin(), rows.pointer_end(),
            [](const v1::Refusal* a, const v1::Refusal* b) { return a->index() < b->index(); });
}

// A key change is one row to its caller, who is told of the put unless the delete went wrong.
Verdict VerdictOfKeyChange(const Row& removal) {
  if (removal.verdict.effect != Effect::kRefused) return removal.key_change->put;
  const v1::Refusal& refusal = *removal.verdict.refusal;
  return Refuse(refusal.id(), refusal.code(),
                "the document was stored under its new id, but the old one was not deleted: " +
                    refusal.reason());
}

v1::Refusal WithIndex(v1::Refusal refusal, int32_t index) {
  refusal.set_index(index);
  return refusal;
}

}  // namespace

absl::Status RefusalError(const google::protobuf::RepeatedPtrField<v1::Refusal>& refused) {
  const bool duplicates = std::all_of(refused.begin(), refused.end(), [](const v1::Refusal& row) {
    return row.code() == v1::REFUSAL_CODE_ALREADY_EXISTS;
  });
  v1::Error error = ToError(MakeError(
      duplicates ? v1::ERROR_CODE_DOCUMENT_ALREADY_EXISTS : v1::ERROR_CODE_DOCUMENTS_REJECTED,
      fmt::format("{} {} refused", refused.size(), refused.size() == 1 ? "row was" : "rows were")));
  for (int i = 0; i < std::min(refused.size(), kMaxNamedIds); ++i) {
    const v1::Refusal& row = refused[i];
    if (!row.id().empty()) error.add_ids(row.id());
    *error.mutable_detail() += fmt::format(
        "; {}: {}", row.id().empty() ? fmt::format("row {}", row.index()) : row.id(), row.reason());
  }
  return ToStatus(error);
}

v1::WriteBatchResponse BlankResult(const Batch& batch) {
  const auto& [changes, refused] = batch.rows;
  v1::WriteBatchResponse result;
  result.set_checkpoint(batch.checkpoint);
  result.mutable_refused()->Add(refused.begin(), refused.end());
  if (batch.return_ids) {
    for (size_t i = 0; i < changes.size() + refused.size(); ++i) result.add_ids();
    for (const mapping::Change& change : changes) result.set_ids(change.row, change.id);
    for (const v1::Refusal& refusal : refused) result.set_ids(refusal.index(), refusal.id());
  }
  return result;
}

std::shared_ptr<OpenBatch> Ledger::Open(v1::WriteBatchResponse result, const BatchOptions& options,
                                        size_t rows, metrics::DatabaseMetrics* metrics) {
  base::MutexLock lock(mutex_);
  const int64_t sequence = opened_++;
  if (result.has_error() || (result.refused_size() > 0 && !options.continue_on_refusal)) {
    StopFrom(sequence + 1);
  }
  auto batch =
      std::make_shared<OpenBatch>(OpenBatch{shared_from_this(), sequence, options, absl::Now(),
                                            NextMoment(), metrics, rows, std::move(result)});
  if (!Stops(sequence)) batches_.push_back(batch);
  return batch;
}

void Ledger::Record(const Row& row) {
  const Verdict verdict = row.DeletesOldKey() ? VerdictOfKeyChange(row) : row.verdict;
  OpenBatch& batch = *row.batch;
  v1::WriteBatchResponse& result = batch.result;

  base::MutexLock lock(mutex_);
  --batch.unfinished_rows;
  if (verdict.effect == Effect::kRefused && !batch.options.continue_on_refusal) {
    StopFrom(batch.sequence + 1);
  }
  if (row.PutsNewKey()) return;
  switch (verdict.effect) {
    case Effect::kWritten:
      return result.set_written(result.written() + 1);
    case Effect::kDeleted:
      return result.set_deleted(result.deleted() + 1);
    case Effect::kUnchanged:
      return result.set_unchanged(result.unchanged() + 1);
    case Effect::kDoubtful:
      *result.add_doubtful() = WithIndex(*verdict.refusal, row.index);
      [[fallthrough]];
    case Effect::kSkipped:
      return result.set_skipped(result.skipped() + 1);
    case Effect::kRefused:
      *result.add_refused() = WithIndex(*verdict.refusal, row.index);
      return;
    case Effect::kDropped:
      return;
  }
}

void Ledger::Drop(const Row& row, const absl::Status& cause) {
  OpenBatch& batch = *row.batch;
  base::MutexLock lock(mutex_);
  --batch.unfinished_rows;
  if (Stops(batch.sequence)) return;
  *batch.result.mutable_error() = ToError(cause);
  StopFrom(batch.sequence);
}

void Ledger::Deliver() {
  base::MutexLock lock(mutex_);
  if (std::exchange(delivering_, true)) return;
  while (std::optional<v1::WriteBatchResponse> result = NextResult()) {
    mutex_.unlock();
    on_result_(*std::move(result));
    mutex_.lock();
  }
  delivering_ = false;
}

void Ledger::Close(const absl::Status& status) {
  base::MutexLock lock(mutex_);
  if (std::exchange(closed_, true)) return;
  if (!status.ok()) *last_word_.emplace().mutable_error() = ToError(status);
  StopFrom(0);
  batches_.clear();
}

absl::Time Ledger::oldest() const {
  base::MutexLock lock(mutex_);
  return batches_.empty() ? absl::InfiniteFuture() : batches_.front()->admitted;
}

void Ledger::StopFrom(int64_t sequence) {
  if (sequence >= first_stopped_) return;
  first_stopped_ = sequence;
  if (!batches_.empty()) newly_stopped_ = true;
}

std::optional<v1::WriteBatchResponse> Ledger::NextResult() {
  if (closed_) return std::exchange(last_word_, std::nullopt);
  if (batches_.empty() || batches_.front()->unfinished_rows > 0) return std::nullopt;
  const std::shared_ptr<OpenBatch> batch = std::move(batches_.front());
  batches_.pop_front();

  v1::WriteBatchResponse& result = batch->result;
  SortByIndex(*result.mutable_refused());
  SortByIndex(*result.mutable_doubtful());
  if (!result.has_error() && result.refused_size() > 0 && !batch->options.continue_on_refusal) {
    *result.mutable_error() = ToError(RefusalError(result.refused()));
  }
  if (result.has_error()) {
    closed_ = true;
    batches_.clear();
  }
  if (batch->metrics) batch->metrics->BatchFinished(result, absl::Now() - batch->admitted);
  return std::move(result);
}

}  // namespace couchdb_agent::write
