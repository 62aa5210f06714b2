#include "client/cli/verify.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "client/cli/console.h"
#include "client/cli/input_ids.h"
#include "client/cli/progress.h"
#include "client/cli/refusals.h"
#include "client/cli/repeats.h"
#include "client/cli/row_spool.h"
#include "client/cli/text.h"
#include "client/lib/receipts.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

class VerifyJob {
 public:
  VerifyJob(Target& target, std::string entity, bool json, std::stop_token stop)
      : target_(target), entity_(std::move(entity)), json_(json), stop_(std::move(stop)) {}

  absl::StatusOr<ExitCode> Run(RowReader& reader) {
    {
      Progress progress;
      RowSpool spool(false);
      RETURN_IF_ERROR(Read(reader, spool, progress));
      RETURN_IF_ERROR(CompareLastRows(spool, progress));
      progress.Begin("Listing");
      const auto extra = [this](const std::string& id) { return Report("extra", extra_, id, 0); };
      RETURN_IF_ERROR(ids_.ForEachExtra(target_.pipeline(), entity_, extra, stop_));
    }
    ASSIGN_OR_RETURN(const int64_t repeated, repeats_.Report());
    if (partial_ > 0) {
      Note(fmt::format("For {}, the last change is partial, so only its fields were compared.",
                       Counted(partial_, "key")));
    }
    RETURN_IF_ERROR(PrintLine(Summarize(repeated)));
    return missing_ + differing_ + extra_ + refusals_.count() > 0 ? ExitCode::kRefused
                                                                  : ExitCode::kDone;
  }

 private:
  using Kind = formats::Record::Kind;

  absl::Status Read(RowReader& reader, RowSpool& spool, Progress& progress) {
    const std::stop_callback on_stop(stop_, [&] { reader.Interrupt(); });
    progress.Begin("Reading");
    return reader.ForEach([&](formats::Record& record) {
      if (record.kind == Kind::kTruncate ||
          (record.kind == Kind::kChange &&
           record.change.before_case() != v1::Change::BEFORE_NOT_SET)) {
        return UsageError(fmt::format(
            "Line {} truncates a table or changes a key, so the last row of each key does not say "
            "what the database should hold. Verify against a snapshot.",
            record.line));
      }
      progress.Advance(1);
      progress.SetTotal(reader.EstimateTotal());
      return spool.Add(record, true);
    });
  }

  absl::Status CompareLastRows(RowSpool& spool, Progress& progress) {
    progress.Begin("Comparing");
    progress.SetTotal(spool.size());
    Batcher batcher(target_, {}, [this](Batch& batch) { return Compare(batch); });
    formats::Record held;  // The latest row of the current key, once it has a table.
    RETURN_IF_ERROR(spool.ForEach([&](formats::Record& record) {
      progress.Advance(1);
      if (!record.has_table()) return batcher.Add(record);
      if (!record.table->is_change_stream) RETURN_IF_ERROR(repeats_.Add(record.key, record.line));
      if (held.table && (held.key != record.key || held.key.empty())) {
        RETURN_IF_ERROR(batcher.Add(held));
      }
      std::swap(held, record);
      return absl::OkStatus();
    }));
    if (held.table) RETURN_IF_ERROR(batcher.Add(held));
    return batcher.Send();
  }

  absl::Status Compare(Batch& batch) {
    partial_ += std::ranges::count_if(batch.request.changes(), &v1::Change::partial);
    ASSIGN_OR_RETURN(const auto preview, PreviewBatch(target_, batch, true, stop_));
    for (const v1::PreviewedRow& row : preview.rows()) {
      RETURN_IF_ERROR(ids_.Add(row.id()));
      const int64_t line = batch.origins.lines.at(row.index());
      if (row.comparison() == v1::COMPARISON_EQUAL) {
        ++equal_;
      } else if (row.comparison() == v1::COMPARISON_MISSING) {
        RETURN_IF_ERROR(Report("missing", missing_, row.id(), line));
      } else {
        RETURN_IF_ERROR(Report("differing", differing_, row.id(), line));
      }
    }
    return refusals_.Add(batch.origins.refused);
  }

  absl::Status Report(std::string_view kind, int64_t& count, const std::string& id,
                      int64_t line) const {
    ++count;
    if (!json_) return PrintLine(fmt::format("{:<9} {}", kind, DescribeRow(line, id)));
    return PrintLine(fmt::format(R"({{"difference":"{}","id":{},"line":{}}})", kind, Quoted(id),
                                 line == 0 ? "null" : fmt::to_string(line)));
  }

  std::string Summarize(int64_t repeated) const {
    const std::string database = target_.pipeline().Database(entity_);
    if (json_) {
      return fmt::format(R"({{"database":{},"equal":{},"missing":{},"differing":{},"extra":{},)"
                         R"("refused":{},"repeatedKeys":{}}})",
                         Quoted(database), equal_, missing_, differing_, extra_, refusals_.count(),
                         repeated);
    }
    return fmt::format("Verified {}: {} equal, {} missing, {} differing, {} extra, {} refused.",
                       database, Grouped(equal_), Grouped(missing_), Grouped(differing_),
                       Grouped(extra_), Grouped(refusals_.count()));
  }

  Target& target_;
  const std::string entity_;
  const bool json_;
  const std::stop_token stop_;
  Refusals refusals_;
  Repeats repeats_{true};
  InputIds ids_;
  int64_t equal_ = 0;
  int64_t missing_ = 0;
  int64_t differing_ = 0;
  int64_t extra_ = 0;
  int64_t partial_ = 0;
};

}  // namespace

absl::StatusOr<ExitCode> Verify(Session& session, const Input& input, bool json) {
  if (input.is_stdin()) GiveReceipt(STDIN_FILENO, kNoReceipts);
  ASSIGN_OR_RETURN(const auto reader, RowReader::Open(input, session.stop()));
  ASSIGN_OR_RETURN(const auto target,
                   Target::Open(session, input, reader->first_table(), Target::Server::kChecked));
  return VerifyJob(*target, input.entity.name(), json, session.stop()).Run(*reader);
}

}  // namespace couchsync::cli
