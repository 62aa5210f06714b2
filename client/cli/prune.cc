#include "client/cli/prune.h"

#include "client/cli/delivery.h"
#include "client/cli/exit_code.h"
#include "client/cli/refusals.h"
#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {

absl::Status CheckNotEmpty(const LoadOptions& options, int64_t rows) {
  if (rows > 0 || options.allow_empty) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("The input has no rows, so {} would empty the database. Nothing was deleted. Add "
                  "--allow-empty if that is what you want.",
                  options.prune ? "--prune" : "--truncate"));
}

absl::Status CheckNotPartial(const LoadOptions& options, const formats::Record& record) {
  if (record.is_dead_letter && (options.prune || options.truncate)) {
    return UsageError(
        "The input is a dead-letter file, which holds only the refused rows. Leave --prune and "
        "--truncate out, or every other document would be deleted.");
  }
  const bool changes = options.cdc || (record.table && record.table->is_change_stream);
  if (record.is_dead_letter && changes && !options.old_changes && !options.dry_run) {
    return UsageError(
        "The input is a dead-letter file of changes, which would undo any later change of their "
        "keys. Remove the letters that were overtaken, or load the later changes again "
        "afterwards, and add --old-changes.");
  }
  if (options.prune && changes && !options.complete) {
    return UsageError(
        "The input is a stream of changes, so --prune would delete every document that did not "
        "change. Add --complete if the changes cover the whole table.");
  }
  return absl::OkStatus();
}

absl::Status Prune(Session& session, const Input& input, const LoadOptions& options, InputIds& kept,
                   Progress& progress, int64_t& pruned) {
  progress.Begin("Pruning");
  // The same database, with documents named by their ids in place of the input's key.
  Input by_id{.entity = input.entity};
  by_id.entity.clear_key_mapping();
  formats::Record record;
  record.table = std::make_shared<formats::Table>(formats::Table{.keys = {"_id"}});
  ASSIGN_OR_RETURN(const auto target,
                   Target::Open(session, by_id, record.table.get(), Target::Server::kChecked));

  Refusals refusals;
  Delivery delivery(
      target->pipeline(),
      {.window_bytes = size_t{16} << 20, .rows_per_second = options.rate, .stop = session.stop()},
      [&](Origins& origins, const v1::WriteBatchResponse& result) {
        pruned += result.deleted();
        progress.Advance(origins.records);
        origins.Refuse(result.refused());
        return refusals.Add(origins.refused);
      });
  const std::stop_callback on_stop(session.stop(), [&] { delivery.writer().Cancel(); });
  Batcher batcher(*target, {.max_rows = delivery.max_batch_rows(), .cdc = true},
                  [&](Batch& batch) { return delivery.Send(batch); });
  const auto remove = [&](const std::string& id) {
    record.change.set_operation(v1::OPERATION_DELETE);
    record.change.set_document(fmt::format(R"({{"_id":{}}})", Quoted(id)));
    return batcher.Add(record);
  };
  RETURN_IF_ERROR(
      kept.ForEachExtra(target->pipeline(), input.entity.name(), remove, session.stop()));
  RETURN_IF_ERROR(batcher.Send());
  RETURN_IF_ERROR(delivery.writer().Flush());
  if (refusals.count() == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(
      fmt::format("The database refused to delete {} that the input lacks.",
                  Counted(refusals.count(), "document")));
}

}  // namespace couchsync::cli
