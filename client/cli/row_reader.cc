#include "client/cli/row_reader.h"

#include <unistd.h>

#include <utility>

#include "client/cli/console.h"
#include "client/cli/exit_code.h"
#include "client/formats/layout.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "client/lib/receipts.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {

using formats::Step;

absl::Status InterruptedError() { return absl::CancelledError("Stopped by a signal."); }

std::string ShownKey(std::string key) {
  std::erase(key, '\0');
  return key;
}

RowReader::RowReader(const Input& input, std::unique_ptr<formats::Source> source)
    : input_(input), source_(std::move(source)) {
  for (const formats::DeclaredType& type : input.options.types) {
    unseen_.emplace_back(type.column.name());
  }
}

absl::StatusOr<std::unique_ptr<RowReader>> RowReader::Open(const Input& input,
                                                           const std::stop_token& stop) {
  constexpr size_t kMostAhead = 16;
  ASSIGN_OR_RETURN(auto source, formats::Source::Open(input.path, input.options));
  std::unique_ptr<RowReader> reader(new RowReader(input, std::move(source)));
  const std::stop_callback on_stop(stop, [&] { reader->Interrupt(); });
  while (!reader->first_table_ && reader->ahead_.size() < kMostAhead) {
    formats::Record record;
    ASSIGN_OR_RETURN(const Step step, reader->Read(record));
    if (step != Step::kRecord) break;
    reader->first_table_ = record.table;
    reader->ahead_.push_back(std::move(record));
  }
  return reader;
}

absl::StatusOr<Step> RowReader::Read(formats::Record& record) {
  const absl::StatusOr<Step> step = source_->Next(record);
  if (absl::IsCancelled(step.status())) return InterruptedError();
  if (absl::IsInvalidArgument(step.status())) return AsUsageError(step.status());
  ASSIGN_OR_RETURN(step_, step);
  if (step_ != Step::kRecord) return step_;
  ++count_;
  NoteColumns(record);
  if (record.kind == formats::Record::Kind::kSkipped && !std::exchange(has_skipped_, true)) {
    Note("The input's design documents are skipped.");
  }
  if (record.kind == formats::Record::Kind::kTruncate && input_.options.mix_tables) {
    formats::Refuse(formats::BadRow("this event truncates one table, but with --mix-tables its "
                                    "database may hold the rows of others",
                                    "Delete that table's documents with --op delete"),
                    record);
  }
  return step_;
}

void RowReader::NoteColumns(const formats::Record& record) {
  if (unseen_.empty() || record.kind != formats::Record::Kind::kChange ||
      record.change.operation() == v1::OPERATION_DELETE || record.table == searched_) {
    return;
  }
  searched_ = record.table;
  std::vector<std::string_view> names;
  names.reserve(searched_->columns.size());
  for (const v1::Column& column : searched_->columns) names.emplace_back(column.name());
  std::erase_if(unseen_, [&](std::string_view name) {
    return formats::FindName(names, formats::Renamed({&name, 1}, input_.options).front());
  });
}

void RowReader::AwaitInput() {
  if (!input_.is_stdin()) return;
  const CaughtUpNotice notice(STDIN_FILENO, source_->piped_lines());
  source_->AwaitInput();
}

absl::Status RowReader::ForEach(const RecordVisitor& visit,
                                const std::function<absl::Status()>& idle) {
  for (; !ahead_.empty(); ahead_.pop_front()) RETURN_IF_ERROR(visit(ahead_.front()));
  formats::Record record;
  while (step_ != Step::kEnd) {
    if (step_ == Step::kIdle) {
      if (idle) RETURN_IF_ERROR(idle());
      AwaitInput();
    }
    ASSIGN_OR_RETURN(const Step step, Read(record));
    if (step == Step::kRecord) RETURN_IF_ERROR(visit(record));
  }
  if (searched_ && !unseen_.empty()) {
    Note(fmt::format("Warning: --type names {}, which no row has as a top-level field.",
                     formats::ShowAll(unseen_)));
  }
  return absl::OkStatus();
}

int64_t RowReader::EstimateTotal() const {
  const uint64_t read = source_->bytes_read();
  if (!is_file() || read == 0) return 0;
  return static_cast<int64_t>(static_cast<double>(*source_->size()) / read * count_);
}

}  // namespace couchsync::cli
