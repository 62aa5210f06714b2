#include "client/cli/load.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <optional>
#include <thread>
#include <utility>

#include "client/cli/console.h"
#include "client/cli/delivery.h"
#include "client/cli/input_check.h"
#include "client/cli/ledger.h"
#include "client/cli/prune.h"
#include "client/cli/repeats.h"
#include "client/cli/row_spool.h"
#include "client/cli/text.h"
#include "client/lib/receipts.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

using Kind = formats::Record::Kind;

// Sorted rows gain nothing from a window that lets the agent sort, and the spool needs the memory.
constexpr size_t kSortedWindowBytes = size_t{64} << 20;

// After a signal: how long a pipe of changes is still read, and how long other inputs wait for
// their results.
constexpr std::chrono::milliseconds kPipeGrace(500);
constexpr std::chrono::seconds kResultGrace(2);

absl::Status WithAdvice(const absl::Status& failure, const char* advice) {
  absl::Status advised(failure.code(), couchdb_agent::Message(failure) + advice);
  failure.ForEachPayload(
      [&](auto type, const auto& payload) { advised.SetPayload(type, payload); });
  return advised;
}

// One run of `load`. In order: go back to the saved position; spool the input if it is to be sorted
// or checked; truncate; write; prune.
class LoadJob {
 public:
  LoadJob(Session& session, const Input& input, const LoadOptions& options, RowReader& reader,
          std::string file_version, Target& target, LoadSummary& summary)
      : session_(session),
        input_(input),
        options_(options),
        reader_(reader),
        file_version_(std::move(file_version)),
        target_(target),
        summary_(summary),
        sorts_(!options.cdc && !options.no_sort && (reader.is_file() || options.truncate) &&
               !(reader.first_table() != nullptr && reader.first_table()->is_change_stream)),
        repeats_(sorts_),
        ledger_(options, summary, progress_, target.pipeline(), stop_) {}

  absl::Status Run() {
    RETURN_IF_ERROR(FindPosition());
    if (!options_.dead_letter.empty()) {
      RETURN_IF_ERROR(ledger_.refusals().KeepIn(options_.dead_letter, input_));
      if (std::error_code error;
          std::filesystem::equivalent(options_.dead_letter, options_.resume_file, error)) {
        return UsageError("--dead-letter and --resume-file need a file each.");
      }
    }
    const absl::Status status = RunPhases();
    if (!status.ok())
      return WithAdvice(stop_.stop_requested() ? InterruptedError() : status, LeaveOff());
    if (resume_) resume_->Remove();
    return absl::OkStatus();
  }

 private:
  absl::Status RunPhases() {
    if (sorts_ || options_.truncate) RETURN_IF_ERROR(Spool());
    // An earlier position must not outlive the truncate, nor a new one come before it.
    if (resume_ && !resumed()) resume_->Remove();
    if (options_.truncate && !resumed()) RETURN_IF_ERROR(Truncate());
    if (resume_) RETURN_IF_ERROR(ledger_.SaveTo(*resume_));
    RETURN_IF_ERROR(Write());
    ASSIGN_OR_RETURN(summary_.repeated_keys, repeats_.Report());
    return options_.prune ? PruneIfSafe() : absl::OkStatus();
  }

  bool resumed() const { return summary_.resumed_after > 0; }
  bool IsSnapshot(const formats::Record& record) const {
    return !options_.cdc && record.kind == Kind::kChange && !record.table->is_change_stream;
  }

  absl::Status FindPosition() {
    if (input_.is_stdin() || !reader_.is_file()) {
      if (!options_.resume && options_.resume_file.empty()) return absl::OkStatus();
      return UsageError("Only the load of a file can be resumed, not that of a pipe.");
    }
    resume_.emplace(
        options_.resume_file,
        ResumeFile::Identity{.input = input_.path,
                             .version = file_version_,
                             .place = target_.place(),
                             .options = fmt::format("{} {} {} {}", input_.Fingerprint(),
                                                    options_.cdc, sorts_, options_.truncate)});
    if (!options_.resume) return resume_->CheckReplaceable();

    ASSIGN_OR_RETURN(const std::optional<Position> saved, resume_->Read());
    replays_ = saved && (saved->records > 0 || !options_.truncate);
    if (!saved) {
      Note("No interrupted load was found, so this one starts at the first row.");
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckStillFilled(target_, saved->filled, stop_));
    Note(fmt::format("Resuming after {}.", Counted(saved->records, "row")));
    ledger_.StartAt(*saved);
    return absl::OkStatus();
  }

  // A file that is still being written may lack rows, so nothing is deleted on its word.
  absl::Status CheckFileUnchanged(const char* undone) const {
    if (!reader_.is_file() || InputVersion(input_) == file_version_) return absl::OkStatus();
    return absl::AbortedError(fmt::format("{} changed while it was read, so nothing was {}.",
                                          input_.is_stdin() ? "The input" : input_.path, undone));
  }

  absl::Status Spool() {
    if (input_.is_stdin()) GiveReceipt(STDIN_FILENO, kNoReceipts);
    const std::stop_callback on_stop(stop_, [this] { reader_.Interrupt(); });
    std::optional<InputCheck> check;
    if (options_.truncate && !resumed()) check.emplace(target_, options_, stop_);
    progress_.Begin(check ? "Checking" : "Reading");
    spool_.emplace(!options_.dead_letter.empty());
    RETURN_IF_ERROR(reader_.ForEach([&](formats::Record& record) {
      RETURN_IF_ERROR(CheckNotPartial(options_, record));
      RETURN_IF_ERROR(spool_->Add(record, sorts_ && IsSnapshot(record)));
      progress_.Advance(1);
      if (spool_->size() % 1024 == 0) progress_.SetTotal(reader_.EstimateTotal());
      return check ? check->Add(record) : absl::OkStatus();
    }));
    if (check) RETURN_IF_ERROR(check->Finish());
    // The signal that stops this program may have cut its pipe short too.
    return stop_.stop_requested() ? InterruptedError() : absl::OkStatus();
  }

  absl::Status Truncate() {
    RETURN_IF_ERROR(CheckFileUnchanged("deleted or written"));
    progress_.Begin("Truncating");
    ASSIGN_OR_RETURN(const v1::TruncateResponse done,
                     target_.pipeline().Truncate(input_.entity.name(), stop_));
    if (done.skipped()) Note("The database was not truncated: truncateStrategy is SKIP.");
    summary_.truncated += done.deleted();
    return absl::OkStatus();
  }

  absl::Status Write() {
    progress_.Begin("Loading", summary_.resumed_after);
    DeliveryOptions delivery_options{.rows_per_second = options_.rate, .stop = stop_};
    if (spool_) delivery_options.window_bytes = kSortedWindowBytes;
    Delivery delivery(target_.pipeline(), delivery_options,
                      [this](Origins& origins, const v1::WriteBatchResponse& result) {
                        RETURN_IF_ERROR(ledger_.Settle(origins, result));
                        if (input_.is_stdin()) GiveReceipt(STDIN_FILENO, origins.last_line);
                        return absl::OkStatus();
                      });
    Writer& writer = delivery.writer();
    const std::stop_callback on_failure(writer.ended(), [this] { reader_.Interrupt(); });
    std::jthread stopper;
    const std::stop_callback on_stop(stop_, [&] {
      stopper = std::jthread([&](const std::stop_token& done) { WindDown(writer, done); });
    });

    Batcher batcher(target_,
                    {.max_rows = delivery.max_batch_rows(),
                     .cdc = options_.cdc,
                     .keep_originals = !options_.dead_letter.empty(),
                     .drain = [&] { return writer.Flush(); }},
                    [&](Batch& batch) { return Send(batch, delivery); });
    Batcher earlier(target_, {}, [this](Batch& batch) { return RecallIds(batch); });
    const auto take = [&](formats::Record& record) {
      return Take(record, batcher, earlier, writer);
    };
    absl::Status status =
        spool_ ? spool_->ForEach(take) : reader_.ForEach(take, [&] { return batcher.Send(); });

    // The rows before a failure of the input are written all the same.
    if (!Stopping()) status.Update(batcher.Send());
    RETURN_IF_ERROR(writer.Flush());
    RETURN_IF_ERROR(status);
    spool_.reset();
    return stop_.stop_requested() ? InterruptedError() : absl::OkStatus();
  }

  // Changes that were taken from a pipe exist nowhere else, so they are all written first.
  void WindDown(Writer& writer, const std::stop_token& done) {
    if (drains_) {
      Note("Stopping once the changes already read are written. Signal again to quit at once.");
      SleepFor(kPipeGrace, done);
      reader_.Interrupt();
    } else {
      reader_.Interrupt();
      if (SleepFor(kResultGrace, done)) writer.Cancel();
    }
  }

  bool Stopping() const { return !drains_ && stop_.stop_requested(); }

  absl::Status Take(formats::Record& record, Batcher& batcher, Batcher& earlier, Writer& writer) {
    if (Stopping()) return InterruptedError();
    RETURN_IF_ERROR(CheckNotPartial(options_, record));
    if (IsSnapshot(record)) {
      RETURN_IF_ERROR(repeats_.Add(record.key, record.line));
    } else if (!drains_ && record.has_table()) {
      drains_ = !reader_.is_file() && !spool_;
    }
    if (record.kind == Kind::kSkipped) ++skipped_;
    if (++taken_ <= summary_.resumed_after) {
      if (!options_.prune) return absl::OkStatus();
      RETURN_IF_ERROR(earlier.Add(record));
      // The ledger belongs to the writer's thread once the next row is sent.
      return taken_ == summary_.resumed_after ? earlier.Send() : absl::OkStatus();
    }
    RETURN_IF_ERROR(batcher.Add(record));
    if (record.kind == Kind::kTruncate) {
      ASSIGN_OR_RETURN(const v1::TruncateResponse done, writer.Truncate(batcher.entity()));
      return ledger_.SettleTruncate(batcher.entity(), done);
    }
    if (record.kind == Kind::kRefused &&
        ++unreadable_ > options_.max_refusals.value_or(INT64_MAX)) {
      // The ledger is sure to stop the load, so send nothing that comes later.
      RETURN_IF_ERROR(batcher.Send());
      return writer.Flush();
    }
    return absl::OkStatus();
  }

  absl::Status Send(Batch& batch, Delivery& delivery) {
    progress_.SetTotal(spool_ ? spool_->size() : reader_.EstimateTotal());
    batch.request.set_return_ids(options_.prune);
    batch.request.set_replay(replays_);
    sent_ = true;
    return delivery.Send(batch);
  }

  // --prune must keep the documents of the rows that an earlier run wrote, too.
  absl::Status RecallIds(Batch& batch) {
    ASSIGN_OR_RETURN(const auto preview, PreviewBatch(target_, batch, false, stop_));
    for (const auto& row : preview.rows()) RETURN_IF_ERROR(ledger_.ids().Add(row.id()));
    return absl::OkStatus();
  }

  absl::Status PruneIfSafe() {
    if (ledger_.position().refused > 0) {
      Note("Nothing was pruned, because rows were refused.");
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(CheckNotEmpty(options_, taken_ - skipped_));
    RETURN_IF_ERROR(CheckFileUnchanged("pruned"));
    return Prune(session_, input_, options_, ledger_.ids(), progress_, summary_.pruned);
  }

  // Saves the position of a load that did not finish, and returns what the user can do next.
  const char* LeaveOff() {
    const bool stopped = stop_.stop_requested();
    if (ledger_.saving()) {
      const Position position = ledger_.position();
      if (!stopped && !sent_ && !replays_) {
        resume_->Remove();
      } else if (resume_->Save(position).ok() && resume_->usable() &&
                 (stopped || position.records > 0)) {
        return " To go on from here, run the same command with --resume.";
      }
    }
    if (!stopped) return "";
    return drains_ ? " To go on, send the changes that follow those written."
                   : " To finish, run the same command again.";
  }

  Session& session_;
  const Input& input_;
  const LoadOptions& options_;
  RowReader& reader_;
  const std::string file_version_;  // From before the first read.
  Target& target_;
  LoadSummary& summary_;
  const std::stop_token stop_ = session_.stop();
  const bool sorts_;

  Progress progress_;
  Repeats repeats_;
  Ledger ledger_;
  std::optional<ResumeFile> resume_;
  std::optional<RowSpool> spool_;
  std::atomic<bool> drains_ = false;  // The input is a pipe of changes.
  bool replays_ = false;  // An interrupted run may have written rows beyond its last result.
  bool sent_ = false;
  int64_t taken_ = 0;
  int64_t skipped_ = 0;
  int64_t unreadable_ = 0;
};

}  // namespace

absl::Status Load(Session& session, const Input& input, const LoadOptions& options,
                  LoadSummary& summary) {
  const auto start = std::chrono::steady_clock::now();
  if (input.is_stdin()) GiveReceipt(STDIN_FILENO, 0);
  std::string version = InputVersion(input);
  ASSIGN_OR_RETURN(const auto reader, RowReader::Open(input, session.stop()));
  ASSIGN_OR_RETURN(const auto target,
                   Target::Open(session, input, reader->first_table(), Target::Server::kChecked));
  absl::Status status =
      LoadJob(session, input, options, *reader, std::move(version), *target, summary).Run();
  summary.databases = target->Databases();
  summary.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return status;
}

}  // namespace couchsync::cli
