#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <set>
#include <sstream>

#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

std::vector<std::string> PrintedIds(const std::string& out) {
  std::istringstream lines(out);
  std::vector<std::string> ids;
  for (std::string line; std::getline(lines, line);) ids.push_back(Json::parse(line)["id"]);
  return ids;
}

class ChangesCommand : public ::testing::Test {
 protected:
  std::vector<std::string> Command(std::vector<std::string> more) const {
    more.insert(more.begin(), {"changes", "--db", db_.name(), "--checkpoint", checkpoint_});
    return Couchsync(more);
  }

  ProcessResult Print(std::vector<std::string> more = {}) const {
    return RunProgram(Command(std::move(more)), options_);
  }

  // `changes`, followed by more of a shell command, in which $0 is the program.
  std::vector<std::string> Shell(const std::string& rest) const {
    std::vector<std::string> command = Command({});
    command.insert(command.begin(), {"bash", "-o", "pipefail", "-c", R"("$0" "$@" )" + rest});
    return command;
  }

  void Fill(int count) {
    Documents documents;
    for (int i = 0; i < count; ++i) documents[std::to_string(i)] = {{"t", std::string(900, 'x')}};
    db_.PutAll(documents);
  }

  Database db_ = CouchDb::Shared().Create("q=2");
  TempDir folder_;
  std::string checkpoint_ = folder_.File("seq");
  ProcessOptions options_{.environment = CouchDb::Shared().environment()};
};

TEST_F(ChangesCommand, PrintsALineForEachChangeAndGoesOnFromItsCheckpoint) {
  const std::string rev = db_.Put("a\"\n", {{"n", 1}});
  const ProcessResult first = Print();
  ASSERT_EQ(first.exit_code, 0) << first;
  const Json saved = Json::parse(ReadFile(checkpoint_));
  EXPECT_EQ(saved["version"], 1);
  EXPECT_EQ(Json::parse(first.out), (Json{{"id", "a\"\n"},
                                          {"seq", saved["seq"]},
                                          {"deleted", false},
                                          {"doc", {{"_id", "a\"\n"}, {"_rev", rev}, {"n", 1}}}}));
  EXPECT_THAT(Print({"--since", "0"}).out, IsEmpty());
  db_.Delete("a\"\n");
  EXPECT_EQ(Json::parse(Print({"--since", "now"}).out)["deleted"], true);
}

TEST_F(ChangesCommand, PinsNowAtOnceAndLeavesAnIdleFeedCleanly) {
  db_.Put("before", {{"n", 1}});
  Process killed(Command({"--since", "now", "--follow"}), options_);
  ASSERT_TRUE(WaitUntil([&] { return std::filesystem::exists(checkpoint_); }));
  killed.Kill();
  db_.Put("meanwhile", {{"n", 1}});

  Process again(Command({"--since", "now", "--follow"}), options_);
  ASSERT_TRUE(WaitUntil([&] { return again.Out().ends_with('\n'); }));
  again.Signal(SIGTERM);
  const ProcessResult result = again.Wait();
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(PrintedIds(result.out), ElementsAre("meanwhile"));
  EXPECT_THAT(Print().out, IsEmpty());
}

TEST_F(ChangesCommand, KeepsItsCheckpointBehindOutputThatWasNotWritten) {
  db_.PutAll({{"a", {{"n", 1}}}, {"b", {{"n", 1}}}});
  const ProcessResult full = RunProgram(Shell("> /dev/full"), options_);
  EXPECT_EQ(full.exit_code, 1);
  EXPECT_THAT(full.err, HasSubstr("No space left"));
  const ProcessResult piped = RunProgram(Shell("| cat"), options_);
  EXPECT_EQ(piped.exit_code, 0) << piped;
  EXPECT_THAT(PrintedIds(piped.out), UnorderedElementsAre("a", "b"));
  EXPECT_THAT(Print().out, IsEmpty());
}

TEST_F(ChangesCommand, MissesNothingWhenKilledAgainAndAgain) {
  Fill(4000);
  std::string printed;
  for (int round = 0; round < 3; ++round) {
    Process reader(Command({"--follow"}), options_);
    db_.Put("round" + std::to_string(round), {{"n", 1}});
    ASSERT_TRUE(WaitUntil([&] { return !reader.Out().empty(); }));
    reader.Kill();
    const std::string out = reader.Out();
    printed += out.substr(0, out.rfind('\n') + 1);
  }
  const ProcessResult last = Print();
  ASSERT_EQ(last.exit_code, 0) << last.err;
  const std::vector<std::string> ids = PrintedIds(printed + last.out);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 4003);
}

TEST_F(ChangesCommand, RefusesACheckpointThatIsNotItsOwn) {
  const auto complaint = [&](std::string_view content) {
    WriteFile(checkpoint_, content);
    const ProcessResult result = Print();
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_EQ(ReadFile(checkpoint_), content);
    return result.err;
  };
  EXPECT_THAT(complaint(R"({"version":1,"seq)"), HasSubstr("not a checkpoint"));
  EXPECT_THAT(complaint(R"({"version":2})"), HasSubstr("later release"));
  EXPECT_THAT(complaint(R"({"version":1,"database":"else","seq":"0"})"), HasSubstr("else"));
  EXPECT_THAT(complaint(fmt::format(R"({{"version":1,"database":"{}","seq":"0","instance":"1"}})",
                                    db_.name())),
              HasSubstr("Database Recreated"));
}

TEST_F(ChangesCommand, MakesOneDatabaseFollowAnotherThroughLoad) {
  const Database copy = CouchDb::Shared().Create();
  const auto follow = Shell(R"(| "$0" load - --db )" + copy.name());
  Fill(1500);
  db_.Put("file", {{"_attachments", {{"a.txt", {{"data", "aGk="}}}}}, {"n", 1}});
  const ProcessResult first = RunProgram(follow, options_);
  ASSERT_EQ(first.exit_code, 0) << first;
  EXPECT_EQ(copy.Body("file"), (Json{{"n", 1}}));
  db_.Delete("file");
  db_.Put("7", {{"n", 2}});
  ASSERT_EQ(RunProgram(follow, options_).exit_code, 0);
  EXPECT_TRUE(copy.All() == db_.All());
  EXPECT_THAT(Print().out, IsEmpty());
  EXPECT_EQ(RunProgram(follow, options_).exit_code, 0);
}

TEST_F(ChangesCommand, LeavesItsCheckpointAloneForALoadThatConfirmsNothing) {
  Fill(3);
  for (const std::string flag : {"--truncate", "--dry-run"}) {
    const std::string load = R"(| "$0" load - )" + flag + " --db ";
    const ProcessResult result =
        RunProgram(Shell(load + CouchDb::Shared().Create().name()), options_);
    EXPECT_EQ(result.exit_code, 0) << result;
    EXPECT_FALSE(std::filesystem::exists(checkpoint_)) << flag;
  }
}

TEST_F(ChangesCommand, KeepsItsCheckpointBehindWhatLoadTookButDidNotStore) {
  const Database copy = CouchDb::Shared().Create();
  FaultProxy proxy(CouchDb::Shared().port());
  const Gate gate;
  Fault refusal = Fault::Answer(403, R"({"error":"forbidden","reason":"no"})");
  refusal.hold = gate;
  proxy.Inject("_bulk_docs", refusal, FaultProxy::kAlways);
  const auto follow = Shell(
      fmt::format(R"(| "$0" load /dev/stdin --db {} --couchdb {})", copy.name(), proxy.url()));
  Fill(10);

  Process failing(follow, options_);
  ASSERT_TRUE(gate.WaitForArrivals());
  EXPECT_FALSE(WaitUntil([&] { return std::filesystem::exists(checkpoint_); }, Duration(600)));
  gate.Open();
  EXPECT_EQ(failing.Wait().exit_code, 1);

  proxy.Heal();
  ASSERT_EQ(RunProgram(follow, options_).exit_code, 0);
  EXPECT_TRUE(copy.All() == db_.All());
}

}  // namespace
}  // namespace couchdb_agent::test
