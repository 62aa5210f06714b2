#include "absl/strings/str_replace.h"
#include "tests/cli/fixture.h"
#include "tests/support/agent/agent.h"

namespace couchdb_agent::test {
namespace {

using RefusalsTest = CommandTest;

TEST_F(RefusalsTest, DeadLettersCanBeFixedAndLoadedAgain) {
  const Arguments typed = {"--type", "n=int", "--dead-letter", "letters"};
  EXPECT_THAT(Load("id,n\na,1\n_bad,2\nc,three\n", typed), Exits(3, "line 4"));
  const std::string letters = ReadFile(folder_.File("letters"));
  EXPECT_EQ(ParseLines(letters).size(), 2);

  const std::string fixed = absl::StrReplaceAll(letters, {{"_bad", "b"}, {"three", "3"}});
  EXPECT_THAT(Load(fixed, {"--type", "n=int"}), Exits(0));
  EXPECT_EQ(db_.All(), (Documents{{"a", {{"id", "a"}, {"n", 1}}},
                                  {"b", {{"id", "b"}, {"n", 2}}},
                                  {"c", {{"id", "c"}, {"n", 3}}}}));
}

TEST_F(RefusalsTest, OldChangesUndoLaterOnesOnlyOnRequest) {
  const std::string event =
      R"({"op":"c","before":null,"after":{"id":"_a"},"source":{"table":"t"}})";
  EXPECT_THAT(Load(event, {"--dead-letter", "letters"}), Exits(3));
  const std::string fixed = absl::StrReplaceAll(ReadFile(folder_.File("letters")), {{"_a", "a"}});
  Store({{"a", {{"later", true}}}});
  EXPECT_THAT(Load(fixed), Exits(2, "--old-changes"));
  EXPECT_EQ(db_.Body("a"), Json({{"later", true}}));
  EXPECT_THAT(Load(fixed, {"--old-changes"}), Exits(0));
  EXPECT_EQ(db_.Body("a"), Json({{"id", "a"}}));
}

TEST_F(RefusalsTest, ATypeThatNoJsonRowHasIsNamed) {
  const ProcessResult result =
      Load("{\"id\":1}\n{\"id\":2,\"Old\":\"3\"}\n",
           {"--rename", "old=new", "--type", "old=int", "--type", "bron=date"});
  EXPECT_THAT(result, Exits(0, "--type names \"bron\", which no row"));
}

TEST_F(RefusalsTest, EarlierDeadLettersStay) {
  EXPECT_THAT(Load(R"({"id":"_a"})", {"--dead-letter", "letters"}), Exits(3));
  const std::string first = ReadFile(folder_.File("letters"));
  folder_.Write("letters", first.substr(0, first.size() - 1));  // As some editors save it.
  EXPECT_THAT(Load(R"({"id":"_b"})", {"--dead-letter", "letters"}), Exits(3, "already holds"));
  EXPECT_THAT(ReadFile(folder_.File("letters")), testing::StartsWith(first));
  EXPECT_EQ(ParseLines(ReadFile(folder_.File("letters"))).size(), 2);
}

TEST_F(RefusalsTest, TheDeadLetterFileIsNeverTheInputOrAnotherFile) {
  EXPECT_THAT(Load(Rows(1), {"--dead-letter", "./input"}), Exits(2, "the input itself"));
  const std::string other = folder_.Write("other", Rows(2));
  EXPECT_THAT(Load(Rows(1), {"--dead-letter", other}), Exits(2, "not a dead-letter file"));
  EXPECT_EQ(ReadFile(other), Rows(2));
  EXPECT_FALSE(db_.Exists());
}

TEST_F(RefusalsTest, ALoadFailsWhenItsDeadLettersCannotBeWritten) {
  EXPECT_THAT(Load(R"({"id":"_a"})", {"--dead-letter", "/dev/full"}), Exits(1, "Cannot write"));
}

TEST_F(RefusalsTest, TheLimitStopsTheLoadOnlyWhenItIsPassed) {
  const std::string rows = Rows(3) + "{\"v\":1}\n{\"v\":2}\n";
  EXPECT_THAT(Load(rows, {"--max-refusals", "1"}), Exits(1, "--max-refusals is 1"));
  EXPECT_FALSE(db_.Exists());
  EXPECT_THAT(Load(rows, {"--max-refusals", "2"}), Exits(3));
  EXPECT_EQ(db_.Ids().size(), 3);
}

TEST_F(RefusalsTest, ARowTooLargeForAMessageIsRefusedAlone) {
  const Agent agent({.flags = {"--max-message-bytes", "65536"}});
  std::string rows;
  for (int id = 0; id < 5; ++id) {
    rows += fmt::format("{{\"id\":{},\"v\":\"{:{}}\"}}\n", id, "", id == 2 ? 70'000 : 40'000);
  }
  EXPECT_THAT(Load(rows, {"--agent", agent.address()}), Exits(3, R"(line 3, id "2")"));
  EXPECT_THAT(db_.Ids(), ElementsAre("0", "1", "3", "4"));
}

TEST_F(RefusalsTest, AReplayedInsertThatMeetsAnotherDocumentIsReported) {
  Store({{"a", {{"v", "stored"}}}});
  Arguments insert = {"--op", "insert", "--set", "retryTimeoutMilliseconds=0"};
  proxy_.Inject("_bulk_docs", Fault::Answer(503));
  EXPECT_THAT(Load(R"({"id":"a"})", insert), Exits(3, R"(Refused line 1, id "a")"));

  insert.emplace_back("--cdc");
  proxy_.Inject("_bulk_docs", Fault::Answer(503));
  EXPECT_THAT(Load(R"({"id":"a"})", insert), Exits(0, R"(Doubtful line 1, id "a")"));
  EXPECT_EQ(db_.Body("a")["v"], "stored");
}

TEST_F(RefusalsTest, ARowCannotDriveTheTerminal) {
  const ProcessResult result = Load(R"({"id":"_\u001b[2J\nx"})");
  EXPECT_THAT(result, Exits(3));
  EXPECT_THAT(result.err, Not(HasSubstr("\x1b")));
  EXPECT_EQ(std::ranges::count(result.err, '\n'), 1);
}

}  // namespace
}  // namespace couchdb_agent::test
