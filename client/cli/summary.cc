#include "client/cli/summary.h"

#include "client/cli/text.h"
#include "fmt/format.h"
#include "proto/support/error.h"

namespace couchsync::cli {

std::string LoadSummary::ToText(bool finished) const {
  std::string text = finished ? "Loaded " : "Stopped after loading ";
  if (refused > 0) text += Grouped(rows - refused) + " of ";
  text += Counted(rows, resumed_after > 0 ? "more row" : "row");
  if (databases.size() > 5) {
    text += " into " + Counted(databases.size(), "database");
  } else if (!databases.empty()) {
    text += fmt::format(" into {}", fmt::join(databases, ", "));
  }
  text += fmt::format(" in {:.1f} s", seconds);
  if (seconds >= 1) text += fmt::format(" ({}/s)", Grouped(static_cast<int64_t>(rows / seconds)));
  text += fmt::format(": {} written", Grouped(written));
  const auto add = [&](int64_t count, const char* what) {
    if (count > 0) text += fmt::format(", {} {}", Grouped(count), what);
  };
  add(deleted, "deleted");
  add(unchanged, "unchanged");
  add(skipped, "skipped");
  add(doubtful, "of them doubtful");
  add(refused, "refused");
  add(refused_earlier, "refused before the interruption");
  add(repeated_keys, "with a repeated key");
  add(truncated, "removed by truncating");
  add(pruned, "pruned");
  return text + ".";
}

std::string LoadSummary::ToJson(const absl::Status& outcome) const {
  std::vector<std::string> names;
  names.reserve(databases.size());
  for (const std::string& database : databases) names.push_back(Quoted(database));
  return fmt::format(
      R"({{"databases":[{}],"rows":{},"written":{},"deleted":{},"unchanged":{},"skipped":{},)"
      R"("refused":{},"doubtful":{},"repeatedKeys":{},"truncated":{},"pruned":{},)"
      R"("resumedAfter":{},"refusedEarlier":{},"seconds":{:.3f},"error":{}}})",
      fmt::join(names, ","), rows, written, deleted, unchanged, skipped, refused, doubtful,
      repeated_keys, truncated, pruned, resumed_after, refused_earlier, seconds,
      outcome.ok() ? "null" : Quoted(couchdb_agent::Message(outcome)));
}

}  // namespace couchsync::cli
