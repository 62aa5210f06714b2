#include "client/cli/dry_run.h"

#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/cli/console.h"
#include "client/cli/input_ids.h"
#include "client/cli/prune.h"
#include "client/cli/refusals.h"
#include "client/cli/repeats.h"
#include "client/cli/row_reader.h"
#include "client/cli/text.h"
#include "client/lib/receipts.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

std::string OperationWord(const v1::Change& change) {
  if (change.partial()) return "merge";
  return absl::AsciiStrToLower(
      absl::StripPrefix(v1::Operation_Name(change.operation()), "OPERATION_"));
}

class DryRunJob {
 public:
  DryRunJob(Target& target, const Input& input, const LoadOptions& options, std::stop_token stop)
      : target_(target), input_(input), options_(options), stop_(std::move(stop)) {}

  absl::StatusOr<ExitCode> Run(RowReader& reader) {
    const std::stop_callback on_stop(stop_, [&] { reader.Interrupt(); });
    if (options_.truncate) RETURN_IF_ERROR(Show(input_.entity.name(), "truncate", ""));
    const auto idle = [this] {
      RETURN_IF_ERROR(batcher_.Send());
      return FlushOutput();
    };
    absl::Status status = reader.ForEach([this](auto& record) { return Take(record); }, idle);
    status.Update(idle());
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(repeats_.Report().status());
    if (options_.truncate || options_.prune) RETURN_IF_ERROR(CheckNotEmpty(options_, rows_));
    if (options_.prune && refusals_.count() == 0) RETURN_IF_ERROR(ShowPruned());

    RETURN_IF_ERROR(FlushOutput());
    Note(fmt::format("Dry run of {}: {} refused. Nothing was written.", Counted(rows_, "row"),
                     Grouped(refusals_.count())));
    return refusals_.count() > 0 ? ExitCode::kRefused : ExitCode::kDone;
  }

 private:
  absl::Status Take(formats::Record& record) {
    using Kind = formats::Record::Kind;
    if (record.kind == Kind::kSkipped) return absl::OkStatus();
    ++rows_;
    RETURN_IF_ERROR(CheckNotPartial(options_, record));
    if (record.kind == Kind::kChange && !options_.cdc && !record.table->is_change_stream) {
      RETURN_IF_ERROR(repeats_.Add(record.key, record.line));
    }
    RETURN_IF_ERROR(batcher_.Add(record));
    if (record.kind != Kind::kTruncate) return absl::OkStatus();
    return Show(batcher_.entity(), "truncate", fmt::format(R"(,"line":{})", record.line));
  }

  absl::Status ShowBatch(Batch& batch) {
    ASSIGN_OR_RETURN(const auto preview, PreviewBatch(target_, batch, false, stop_));
    for (const v1::PreviewedRow& row : preview.rows()) {
      if (options_.prune) RETURN_IF_ERROR(ids_.Add(row.id()));
      std::string members = fmt::format(R"(,"line":{},"id":{})",
                                        batch.origins.lines.at(row.index()), Quoted(row.id()));
      if (!row.document().empty()) members += R"(,"doc":)" + row.document();
      // In JSON a bare line break can only be white space.
      std::erase_if(members, [](char c) { return c == '\n' || c == '\r'; });
      RETURN_IF_ERROR(
          Show(batch.request.entity(), OperationWord(batch.request.changes(row.index())), members));
    }
    return refusals_.Add(batch.origins.refused);
  }

  absl::Status ShowPruned() {
    const std::string& entity = input_.entity.name();
    const auto show = [&](const std::string& id) {
      return Show(entity, "prune", R"(,"id":)" + Quoted(id));
    };
    return ids_.ForEachExtra(target_.pipeline(), entity, show, stop_);
  }

  // A database's name needs no escaping.
  absl::Status Show(const std::string& entity, std::string_view op, std::string_view members) {
    return PrintLine(fmt::format(R"({{"database":"{}","op":"{}"{}}})",
                                 target_.pipeline().Database(entity), op, members));
  }

  Target& target_;
  const Input& input_;
  const LoadOptions& options_;
  const std::stop_token stop_;
  Batcher batcher_{target_, {}, [this](Batch& batch) { return ShowBatch(batch); }};
  Refusals refusals_;
  Repeats repeats_{false};
  InputIds ids_;
  int64_t rows_ = 0;
};

}  // namespace

absl::StatusOr<ExitCode> DryRun(Session& session, const Input& input, const LoadOptions& options) {
  if (input.is_stdin()) GiveReceipt(STDIN_FILENO, kNoReceipts);
  ASSIGN_OR_RETURN(const auto reader, RowReader::Open(input, session.stop()));
  const auto server = options.prune ? Target::Server::kChecked : Target::Server::kNotContacted;
  ASSIGN_OR_RETURN(const auto target, Target::Open(session, input, reader->first_table(), server));
  return DryRunJob(*target, input, options, session.stop()).Run(*reader);
}

}  // namespace couchsync::cli
