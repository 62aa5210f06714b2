#include "client/cli/ledger.h"

#include <utility>

#include "client/cli/console.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {

void Ledger::StartAt(const Position& position) {
  summary_.resumed_after = position.records;
  summary_.refused_earlier = position.refused;
  filled_ = position.filled;
}

absl::Status Ledger::SaveTo(ResumeFile& file) {
  resume_ = &file;
  return file.Save(position());
}

Position Ledger::position() const {
  return {.records = summary_.resumed_after + summary_.rows,
          .refused = summary_.refused_earlier + summary_.refused,
          .filled = filled_};
}

absl::Status Ledger::Settle(Origins& origins, const v1::WriteBatchResponse& result) {
  if (options_.prune && std::cmp_not_equal(result.ids_size(), origins.lines.size())) {
    return absl::InternalError("The agent did not name every row's document, as --prune needs.");
  }
  origins.Refuse(result.refused());
  SettleDoubtful(origins, result);
  RETURN_IF_ERROR(refusals_.Add(origins.refused));
  for (const std::string& id : result.ids()) RETURN_IF_ERROR(ids_.Add(id));

  summary_.rows += origins.records;
  summary_.written += result.written();
  summary_.deleted += result.deleted();
  summary_.unchanged += result.unchanged();
  summary_.skipped += result.skipped() + origins.skipped;
  summary_.refused = refusals_.count();
  progress_.Advance(origins.records);
  if (origins.stores > result.refused_size()) filled_.try_emplace(origins.entity);
  if (resume_ != nullptr && resume_->due()) {
    LearnInstances(pipeline_, filled_, stop_);
    RETURN_IF_ERROR(resume_->Save(position()));
  }

  if (summary_.refused <= options_.max_refusals.value_or(summary_.refused)) return absl::OkStatus();
  return absl::AbortedError(fmt::format("Stopped at {}, as --max-refusals is {}.",
                                        Counted(summary_.refused, "refused row"),
                                        *options_.max_refusals));
}

void Ledger::SettleDoubtful(Origins& origins, const v1::WriteBatchResponse& result) {
  if (origins.snapshot) {
    // No row of a snapshot of inserts changes a document, so what they met is a true duplicate.
    origins.Refuse(result.doubtful());
    summary_.skipped -= result.doubtful_size();
    return;
  }
  for (const v1::Refusal& row : result.doubtful()) {
    ++summary_.doubtful;
    Note(
        fmt::format("Doubtful {}: this insert was sent again and met a different document, which "
                    "is either a later change or a duplicate. The document was kept.",
                    DescribeRow(origins.lines.at(row.index()), row.id())));
  }
}

absl::Status Ledger::SettleTruncate(const std::string& entity, const v1::TruncateResponse& result) {
  if (!result.skipped()) filled_.erase(entity);
  summary_.truncated += result.deleted();
  Origins event{.records = 1};
  return Settle(event, {});
}

}  // namespace couchsync::cli
