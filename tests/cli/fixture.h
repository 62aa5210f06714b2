#pragma once

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_split.h"
#include "fmt/format.h"
#include "tests/support/couchdb.h"
#include "tests/support/fault_proxy.h"

namespace couchdb_agent::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

MATCHER_P(Exits, code, "") { return arg.exit_code == code; }

// Standard error must also contain `text`.
MATCHER_P2(Exits, code, text, "") {
  return arg.exit_code == code && arg.err.find(text) != std::string::npos;
}

inline std::vector<Json> ParseLines(const std::string& text) {
  std::vector<Json> lines;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    lines.push_back(Json::parse(line));
  }
  return lines;
}

// Runs the real `couchsync`, in a folder of its own, against a database that does not exist yet.
class CommandTest : public testing::Test {
 protected:
  using Arguments = std::vector<std::string>;

  ProcessOptions Options(std::string input = {}) const {
    ProcessOptions options{
        .input = std::move(input), .environment = environment_, .directory = folder_.path()};
    options.environment["XDG_STATE_HOME"] = folder_.File("state");
    return options;
  }

  // `COMMAND FILE --db DB --key id`, and `more`. One shard is quicker to create than eight.
  Arguments With(const std::string& command, const std::string& file, const Arguments& more) const {
    Arguments all = {command, file, "--db", db_.name(), "--key", "id", "--set", "shards=1"};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  ProcessResult Couch(Arguments arguments, std::string input = {}) const {
    return RunCouchsync(std::move(arguments), Options(std::move(input)));
  }

  ProcessResult Load(std::string_view content, const Arguments& more = {}) const {
    return Couch(With("load", folder_.Write("input", content), more));
  }

  // The summary of a load that must succeed.
  Json Summary(std::string_view content, Arguments more = {}) const {
    more.emplace_back("--json");
    const ProcessResult result = Load(content, more);
    EXPECT_THAT(result, Exits(0));
    return Json::parse(result.out);
  }

  // JSON Lines whose ids are the numbers from 0 to `count` - 1, out of order.
  static std::string Rows(int count) {
    std::string rows;
    for (int i = count; i-- > 0;) rows += fmt::format("{{\"id\":{},\"v\":{}}}\n", i, i);
    return rows;
  }

  void Store(const Documents& documents) const {
    db_.Create();
    db_.PutAll(documents);
  }

  TempDir folder_;
  Database db_ = CouchDb::Shared().Unique();
  FaultProxy proxy_{CouchDb::Shared().port()};
  Environment environment_ = proxy_.environment();
};

}  // namespace couchdb_agent::test
