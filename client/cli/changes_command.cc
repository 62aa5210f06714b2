#include "client/cli/changes_command.h"

#include <fmt/format.h>

#include <memory>
#include <string>

#include "client/cli/changes_output.h"
#include "client/lib/feed_checkpoint.h"
#include "client/lib/files.h"
#include "proto/support/json_text.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

// An idle feed notices this often that its reader has gone.
constexpr int kChangesHeartbeatMilliseconds = 2000;

constexpr char kChangesExamples[] = R"(  couchsync changes --db orders > orders.jsonl
  couchsync changes --db orders --since now --follow
  couchsync changes --db orders --follow --checkpoint orders.seq | couchsync load - --db copy)";

struct ChangesFlags {
  std::string database;
  std::string since = "0";
  std::string checkpoint;
  std::string selector;
  bool follow = false;
  bool design_documents = false;
};

void AppendChangeLine(const v1::DocumentChange& change, std::string& out) {
  out += R"({"id":)";
  couchdb_agent::AppendQuoted(change.id(), out);
  out += R"(,"seq":)";
  couchdb_agent::AppendQuoted(change.seq(), out);
  out += change.deleted() ? R"(,"deleted":true,"doc":)" : R"(,"deleted":false,"doc":)";
  out += change.document();
  out += "}\n";
}

absl::StatusOr<FeedCheckpoint> FindStart(const ChangesFlags& flags, const std::string& database) {
  const FeedCheckpoint configured{.database = database, .seq = flags.since};
  if (flags.checkpoint.empty()) return configured;
  const absl::StatusOr<std::string> text = ReadFile(flags.checkpoint);
  if (absl::IsNotFound(text.status())) return configured;
  RETURN_IF_ERROR(text.status());
  if (text->empty()) return configured;  // As mktemp leaves it.
  absl::StatusOr<FeedCheckpoint> saved = ParseCheckpoint(*text, database);
  if (saved.ok()) return saved;
  return absl::FailedPreconditionError(
      fmt::format("{} {}. Name another file, or remove it to start from --since.", flags.checkpoint,
                  couchdb_agent::Message(saved.status())));
}

// A signal is how following ends. Without --follow it leaves an export that only looks whole.
absl::StatusOr<ExitCode> EndBySignal(const ChangesFlags& flags) {
  if (flags.follow) return ExitCode::kDone;
  return absl::CancelledError("Stopped by a signal, so the output is incomplete.");
}

absl::StatusOr<ExitCode> RunChanges(const ChangesFlags& flags, Session& session) {
  v1::Entity entity;
  entity.set_name(flags.database);
  const auto pipeline = session.Open(flags.database, {entity});
  if (session.stop().stop_requested()) return EndBySignal(flags);
  RETURN_IF_ERROR(pipeline.status());
  ASSIGN_OR_RETURN(const FeedCheckpoint start,
                   FindStart(flags, (*pipeline)->Database(flags.database)));

  v1::ReadChangesRequest request;
  request.set_entity(flags.database);
  request.set_since(start.seq);
  request.set_instance(start.instance);
  request.set_follow(flags.follow);
  request.set_selector(flags.selector);
  request.set_include_design_documents(flags.design_documents);
  request.set_heartbeat_milliseconds(kChangesHeartbeatMilliseconds);

  ChangesOutput output(flags.checkpoint, session.stop());
  std::string lines;
  const auto print = [&](const v1::ReadChangesResponse& response) {
    lines.clear();
    for (const v1::DocumentChange& change : response.changes()) AppendChangeLine(change, lines);
    return output.Write(lines, response.changes_size(),
                        {start.database, response.instance(), response.last_seq()});
  };
  const absl::Status read = (*pipeline)->ReadChanges(request, print, session.stop());
  const absl::Status finished = output.Finish();
  const bool stopped = absl::IsCancelled(read) && session.stop().stop_requested();
  if (!stopped) RETURN_IF_ERROR(read);
  RETURN_IF_ERROR(finished);
  return stopped ? EndBySignal(flags) : ExitCode::kDone;
}

}  // namespace

void AddChangesCommand(CommandLine& line) {
  const auto flags = std::make_shared<ChangesFlags>();
  CLI::App& app =
      line.Add("changes", "Print a database's changes, one JSON object a line", kChangesExamples,
               [flags](Session& session) { return RunChanges(*flags, session); });
  app.add_option("--db", flags->database, "The database to read")->required()->type_name("NAME");
  app.add_option("--since", flags->since, "Where to start: 0 (the default), now, or a line's seq")
      ->type_name("SEQ|now");
  app.add_flag("--follow", flags->follow, "Wait for more changes, until interrupted");
  app.add_option("--checkpoint", flags->checkpoint,
                 "Keep the position in this file; a saved one wins over --since")
      ->type_name("FILE");
  app.add_option("--selector", flags->selector, "Only documents that match this Mango selector")
      ->type_name("JSON");
  app.add_flag("--design-documents", flags->design_documents, "Print design documents too");
}

}  // namespace couchsync::cli
