#include "client/cli/input_commands.h"

#include <memory>

#include "client/cli/console.h"
#include "client/cli/dry_run.h"
#include "client/cli/load.h"
#include "client/cli/verify.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

constexpr char kLoadExamples[] =
    R"(  couchsync load customers.csv --db customers --key id --type born=date
  couchsync load lines.jsonl.gz --db lines --key order,line --dead-letter bad.jsonl
  couchsync load products.csv --db products --key sku --prune
  couchsync load events.json --format debezium --key id
  couchsync changes --db orders --follow | couchsync load - --db orders_copy

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 some rows refused.)";

constexpr char kVerifyExamples[] =
    R"(  couchsync verify customers.csv --db customers --key id --type born=date

Give the options that the load had. Exit codes: 0 equal, 1 failed, 2 wrong usage,
3 differences found.)";

void AddInputFlags(CLI::App& app, InputFlags& flags) {
  std::string group = "Options";
  const auto one = [&](const char* name, auto& value, const char* type, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->group(group);
  };
  const auto many = [&](const char* name, auto& values, const char* type, const char* help) {
    AddRepeatedOption(app, name, values, help)->type_name(type)->group(group);
  };
  app.add_option("FILE", flags.path, "The input, gzipped or not; - is standard input")
      ->type_name("")
      ->required();
  one("--db", flags.db, "NAME", "The database; Debezium events can name their own")
      ->check([](const std::string& name) { return name.empty() ? "The name is empty" : ""; });
  many("--key", flags.keys, "COL[,COL]", "The columns that make the document id [_id]");
  one("--format", flags.format, "FORMAT", "csv, tsv, json, jsonl or debezium [detected]");
  one("--op", flags.op, "OP", "upsert, insert, merge or delete [upsert]");

  group = "Columns and ids";
  many("--type", flags.types, "COL=TYPE", "Declare a type, as in born=date");
  many("--rename", flags.renames, "OLD=NEW", "Store a column under another name; '_*=*' for many");
  one("--key-prefix", flags.key_prefix, "TEXT", "The first part of every id");
  one("--key-suffix", flags.key_suffix, "TEXT", "The last part of every id");
  one("--key-separator", flags.key_separator, "TEXT", "What joins the parts of an id [::]");
  one("--entity", flags.entity_file, "FILE", "The name, key, types and renames as JSON");

  group = "Reading";
  one("--delimiter", flags.delimiter, "CHAR", "What separates CSV cells [detected]");
  one("--quoting", flags.quoting, "csv|none", "Whether quotes enclose cells or are plain text");
  one("--header-line", flags.header_line, "N", "The line with the column names [detected]")
      ->check(CLI::Range(1, 1'000'000).description(""));
  many("--null", flags.nulls, "TEXT", "A CSV cell that means null");
  one("--date-order", flags.date_order, "dmy|mdy", "How to read dates such as 03/04/2025");
  one("--decimal-mark", flags.decimal_mark, ".|,", "How to read numbers such as 1,250");
  one("--encoding", flags.encoding, "NAME", "The input's character set [UTF-8]");
  app.add_flag("--verbatim", flags.verbatim, "Store events and feed lines as plain objects")
      ->group(group);
  app.add_flag("--mix-tables", flags.mix_tables, "Let events of several tables share --db")
      ->group(group);
}

void AddLoadFlags(CLI::App& app, LoadOptions& options) {
  app.add_flag("--cdc", options.cdc, "The rows are changes: keep their order, do not compare");
  CLI::Option* const truncate =
      app.add_flag("--truncate", options.truncate, "Check the input, then empty the database");
  app.add_flag("--prune", options.prune, "Afterwards, delete documents that the input lacks")
      ->excludes(truncate);
  app.add_flag("--allow-empty", options.allow_empty, "Let an empty input truncate or prune");
  app.add_flag("--complete", options.complete, "Let changes that cover the whole table prune");
  app.add_flag("--old-changes", options.old_changes, "Let dead letters undo later changes");
  app.add_flag("--dry-run", options.dry_run, "Print ids and documents, and write nothing");
  app.add_option("--dead-letter", options.dead_letter, "Add refused rows to this file")
      ->type_name("FILE");
  app.add_option("--max-refusals", options.max_refusals, "Stop once more rows are refused")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  app.add_option("--rate", options.rate, "Write at most this many rows a second")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->type_name("N");
  app.add_flag("--resume", options.resume, "Go on where an interrupted load stopped");
  app.add_option("--resume-file", options.resume_file, "Keep the position in this file")
      ->type_name("FILE");
  app.add_flag("--no-sort", options.no_sort, "Send a file's rows as they come");
  app.add_flag("--json", options.json, "Print the summary as JSON");
}

absl::StatusOr<ExitCode> RunLoad(Session& session, const InputFlags& flags,
                                 const LoadOptions& options) {
  ASSIGN_OR_RETURN(const Input input, ResolveInput(flags));
  if (options.truncate || options.prune) {
    if (input.entity.name().empty()) return UsageError("--truncate and --prune need --db NAME.");
    if (input.options.op == formats::Op::kDelete) {
      return UsageError("With --op delete, --truncate and --prune would delete every document.");
    }
  }
  if (options.dry_run) return DryRun(session, input, options);

  LoadSummary summary;
  const absl::Status outcome = Load(session, input, options, summary);
  if (options.json) {
    RETURN_IF_ERROR(PrintLine(summary.ToJson(outcome)));
  } else if (outcome.ok() || summary.rows + summary.truncated > 0) {
    RETURN_IF_ERROR(PrintLine(summary.ToText(outcome.ok())));
  }
  RETURN_IF_ERROR(outcome);
  return summary.refused + summary.refused_earlier > 0 ? ExitCode::kRefused : ExitCode::kDone;
}

absl::StatusOr<ExitCode> RunVerify(Session& session, const InputFlags& flags, bool json) {
  ASSIGN_OR_RETURN(const Input input, ResolveInput(flags));
  if (input.entity.name().empty()) return UsageError("verify needs --db NAME.");
  return Verify(session, input, json);
}

}  // namespace

void AddLoadCommand(CommandLine& line) {
  const auto flags = std::make_shared<InputFlags>();
  const auto options = std::make_shared<LoadOptions>();
  CLI::App& app = line.Add("load", "Write a file or a stream of changes to CouchDB", kLoadExamples,
                           [=](Session& session) { return RunLoad(session, *flags, *options); });
  AddInputFlags(app, *flags);
  AddLoadFlags(app, *options);
}

void AddVerifyCommand(CommandLine& line) {
  const auto flags = std::make_shared<InputFlags>();
  const auto json = std::make_shared<bool>();
  CLI::App& app =
      line.Add("verify", "List the documents that are missing, extra or differing", kVerifyExamples,
               [=](Session& session) { return RunVerify(session, *flags, *json); });
  AddInputFlags(app, *flags);
  app.add_flag("--json", *json, "Print JSON Lines");
}

}  // namespace couchsync::cli
