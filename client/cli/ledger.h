#pragma once

#include <stop_token>
#include <string>
#include <utility>

#include "client/cli/batcher.h"
#include "client/cli/input_ids.h"
#include "client/cli/load_options.h"
#include "client/cli/progress.h"
#include "client/cli/refusals.h"
#include "client/cli/resume.h"
#include "client/cli/summary.h"

namespace couchsync::cli {

// Books the results of a load: the counts, the refused rows, the ids to keep and the position. The
// position never passes a row that is neither stored nor reported. For one thread at a time.
class Ledger {
 public:
  Ledger(const LoadOptions& options, LoadSummary& summary, Progress& progress,
         const Pipeline& pipeline, std::stop_token stop)
      : options_(options),
        summary_(summary),
        progress_(progress),
        pipeline_(pipeline),
        stop_(std::move(stop)) {}

  // Goes on from where an earlier run stopped.
  void StartAt(const Position& position);

  // From now on the position is saved in `file`.
  absl::Status SaveTo(ResumeFile& file);

  // Fails once more rows are refused than the user allows.
  absl::Status Settle(Origins& origins, const v1::WriteBatchResponse& result);

  // Books a truncate event.
  absl::Status SettleTruncate(const std::string& entity, const v1::TruncateResponse& result);

  Position position() const;
  bool saving() const { return resume_ != nullptr; }
  Refusals& refusals() { return refusals_; }
  InputIds& ids() { return ids_; }

 private:
  void SettleDoubtful(Origins& origins, const v1::WriteBatchResponse& result);

  const LoadOptions& options_;
  LoadSummary& summary_;
  Progress& progress_;
  const Pipeline& pipeline_;
  const std::stop_token stop_;
  FilledDatabases filled_;
  Refusals refusals_;
  InputIds ids_;
  ResumeFile* resume_ = nullptr;
};

}  // namespace couchsync::cli
