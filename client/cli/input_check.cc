#include "client/cli/input_check.h"

#include <utility>

#include "client/cli/prune.h"
#include "client/cli/refusals.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {

InputCheck::InputCheck(Target& target, const LoadOptions& options, std::stop_token stop)
    : target_(target),
      options_(options),
      stop_(std::move(stop)),
      batcher_(target, {}, [this](Batch& batch) { return Check(batch); }) {}

absl::Status InputCheck::Add(formats::Record& record) {
  if (record.kind != formats::Record::Kind::kSkipped) ++rows_;
  return batcher_.Add(record);
}

absl::Status InputCheck::Check(Batch& batch) {
  constexpr size_t kMostExamples = 20;
  RETURN_IF_ERROR(PreviewBatch(target_, batch, false, stop_).status());
  for (RefusedRow& row : batch.origins.refused) {
    ++bad_rows_;
    if (examples_.size() < kMostExamples) examples_.push_back(std::move(row));
  }
  return bad_rows_ > options_.max_refusals.value_or(0) ? Reject() : absl::OkStatus();
}

absl::Status InputCheck::Finish() {
  RETURN_IF_ERROR(batcher_.Send());
  if (rows_ > 0 && bad_rows_ == rows_) return Reject();
  return CheckNotEmpty(options_, rows_);
}

absl::Status InputCheck::Reject() {
  RETURN_IF_ERROR(Refusals().Add(examples_));
  return absl::FailedPreconditionError(
      fmt::format("--truncate found {} in the input, so nothing was deleted or written. Fix the "
                  "input, or allow some with --max-refusals N.",
                  Counted(bad_rows_, "bad row")));
}

}  // namespace couchsync::cli
