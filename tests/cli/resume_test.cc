#include <csignal>
#include <filesystem>

#include "tests/cli/fixture.h"

namespace couchdb_agent::test {
namespace {

class ResumeTest : public CommandTest {
 protected:
  static constexpr int kRows = 300;

  ResumeTest() {
    Store({{"old", Json::object()}});
    folder_.Write("rows", Rows(kRows));
  }

  // Starts a slow load, and signals it once it has saved a position past its first rows.
  ProcessResult Interrupt(Arguments more, int signal = SIGINT) const {
    more.insert(more.end(), {"--rate", "10", "--resume-file", "position"});
    more.insert(more.begin(), command_.begin(), command_.end());
    Process load(Couchsync(more), Options());
    EXPECT_TRUE(WaitUntil([&] {
      const std::string path = folder_.File("position");
      return !load.Running() ||
             (std::filesystem::exists(path) && Json::parse(ReadFile(path))["records"] > 1);
    }));
    load.Signal(signal);
    return load.Wait();
  }

  ProcessResult Resume(Arguments more) const {
    more.insert(more.end(), {"--resume", "--resume-file", "position", "--json"});
    more.insert(more.begin(), command_.begin(), command_.end());
    return Couch(more);
  }

  // Starts a load of five changes from a pipe that stays open, with `gate` before every write.
  Process HeldLoadFromAPipe(const Gate& gate) {
    proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
    ProcessOptions options = Options(Rows(5));
    options.keep_input_open = true;
    return Process(Couchsync(With("load", "-", {"--cdc"})), options);
  }

  Arguments command_ = With("load", "rows", {});
};

TEST_F(ResumeTest, CtrlCSaysHowToGoOnAndTheRestIsLoadedOnce) {
  EXPECT_THAT(Interrupt({"--op", "insert"}), Exits(1, "--resume"));
  const ProcessResult rest = Resume({"--op", "insert"});
  ASSERT_THAT(rest, Exits(0, "Resuming after"));
  const Json summary = Json::parse(rest.out);
  EXPECT_EQ(summary["resumedAfter"].get<int>() + summary["rows"].get<int>(), kRows);
  EXPECT_EQ(db_.Ids().size(), kRows + 1);
  EXPECT_FALSE(std::filesystem::exists(folder_.File("position")));
}

TEST_F(ResumeTest, AKilledTruncatingLoadIsNotTruncatedAgain) {
  Interrupt({"--truncate"}, SIGKILL);
  EXPECT_THAT(Resume({"--truncate"}), Exits(0, "Resuming after"));
  EXPECT_EQ(db_.Ids().size(), kRows);
  EXPECT_TRUE(db_.Get("old").is_null());
}

TEST_F(ResumeTest, PruneKeepsTheRowsOfTheEarlierRun) {
  EXPECT_THAT(Interrupt({"--prune", "--no-sort"}, SIGTERM), Exits(1));
  EXPECT_FALSE(db_.Get("old").is_null());
  EXPECT_THAT(Resume({"--prune", "--no-sort"}), Exits(0, "Resuming after"));
  EXPECT_EQ(db_.Ids().size(), kRows);
  EXPECT_TRUE(db_.Get("old").is_null());
}

TEST_F(ResumeTest, ARefusalOfTheEarlierRunIsKeptOnceAndStillPreventsPruning) {
  folder_.Write("rows", Rows(kRows) + "{\"no\":\"key\"}\n");
  const Arguments flags = {"--prune", "--dead-letter", "letters"};
  Interrupt(flags);
  EXPECT_THAT(Resume(flags), Exits(3, "Nothing was pruned"));
  EXPECT_EQ(ParseLines(ReadFile(folder_.File("letters"))).size(), 1);
  EXPECT_EQ(db_.Ids().size(), kRows + 1);
}

TEST_F(ResumeTest, OtherOptionsAMissingDatabaseAndAChangedFileAreNoticed) {
  Interrupt({});
  EXPECT_THAT(Resume({"--key", "v"}), Exits(1, "other options"));
  EXPECT_THAT(Resume({"--no-sort"}), Exits(1, "other options"));
  db_.Drop();
  EXPECT_THAT(Resume({}), Exits(1, "no longer exists"));

  const auto modified = std::filesystem::last_write_time(folder_.File("rows"));
  std::string same_size = Rows(kRows);
  same_size[same_size.find('v')] = 'w';
  std::filesystem::last_write_time(folder_.Write("rows", same_size), modified);
  EXPECT_THAT(Resume({}), Exits(1, "has changed"));
}

TEST_F(ResumeTest, AFailedLoadResumesFromTheStateFolder) {
  proxy_.Inject("_bulk_docs", Fault::Pass());
  proxy_.Inject("_bulk_docs", Fault::Answer(403), FaultProxy::kAlways);
  EXPECT_THAT(Couch(With("load", "rows", {"--rate", "10", "--set", "writeConcurrency=1"})),
              Exits(1, "--resume"));
  proxy_.Heal();
  EXPECT_THAT(Couch(With("load", "./rows", {"--resume"})), Exits(0, "Resuming after"));
  EXPECT_EQ(db_.Ids().size(), kRows + 1);
  EXPECT_THAT(Couch(With("load", "rows", {"--resume"})), Exits(0, "No interrupted load"));
}

TEST_F(ResumeTest, AnotherFileIsNeverTakenForThePosition) {
  EXPECT_THAT(Couch(With("load", "rows", {"--resume-file", "rows"})),
              Exits(2, "not a resume file"));
  EXPECT_EQ(ReadFile(folder_.File("rows")), Rows(kRows));
  EXPECT_THAT(Couch(With("load", "rows", {"--resume-file", "both", "--dead-letter", "both"})),
              Exits(2, "a file each"));
  EXPECT_THAT(Couch(With("load", "-", {"--resume"}), Rows(1)), Exits(2, "pipe"));
}

TEST_F(ResumeTest, CtrlCEndsALoadWhoseServerHasStalled) {
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  Process load(Couchsync(With("load", "rows", {})), Options());
  ASSERT_TRUE(gate.WaitForArrivals());
  load.Signal(SIGINT);
  EXPECT_THAT(load.Wait(), Exits(1, "--resume"));
}

TEST_F(ResumeTest, ChangesTakenFromAPipeAreWrittenBeforeStopping) {
  const Gate gate;
  Process load = HeldLoadFromAPipe(gate);
  ASSERT_TRUE(gate.WaitForArrivals());
  load.Signal(SIGTERM);
  ASSERT_TRUE(WaitUntil([&] { return load.Err().find("Stopping") != std::string::npos; }));
  gate.Open();
  EXPECT_THAT(load.Wait().out, HasSubstr("5 written"));
}

TEST_F(ResumeTest, ASecondSignalEndsTheWaitForAStalledServer) {
  const Gate gate;
  Process load = HeldLoadFromAPipe(gate);
  ASSERT_TRUE(gate.WaitForArrivals());
  load.Signal(SIGINT);
  ASSERT_TRUE(WaitUntil([&] { return load.Err().find("Signal again") != std::string::npos; }));
  // Signals that come close together count as one.
  ASSERT_TRUE(WaitUntil([&] {
    if (load.Running()) load.Signal(SIGINT);
    return !load.Running();
  }));
  EXPECT_THAT(load.Wait(), Exits(1, "second signal"));
}

TEST_F(ResumeTest, AnEmptiedOrRecreatedDatabaseIsNoticed) {
  db_.Put("_design/app", Json::object());
  Interrupt({});
  ASSERT_THAT(Couch({"truncate", "--db", db_.name()}), Exits(0));
  EXPECT_THAT(Resume({}), Exits(1, "is empty"));
  db_.Drop();
  Store({{"other", Json::object()}});
  EXPECT_THAT(Resume({}), Exits(1, "created again"));
  EXPECT_THAT(db_.Ids(), ElementsAre("other"));
}

TEST_F(ResumeTest, TheDatabasesThatEventsNameAreCheckedToo) {
  const Database second = CouchDb::Shared().Create();
  std::string events;
  for (int id = 0; id < kRows; ++id) {
    events += fmt::format(R"({{"op":"c","after":{{"id":{}}},"source":{{"table":"{}"}}}})", id,
                          id == 0 ? second.name() : db_.name()) +
              "\n";
  }
  folder_.Write("rows", events);
  command_ = {"load", "rows", "--key", "id"};
  Interrupt({});
  second.Delete("0");
  EXPECT_THAT(Resume({}), Exits(1, second.name() + " is empty"));
  second.Put("0", {{"id", 0}});
  EXPECT_THAT(Resume({}), Exits(0, "Resuming after"));
  EXPECT_EQ(db_.Ids().size(), kRows);
  EXPECT_FALSE(db_.Get("299").is_null());
}

TEST_F(ResumeTest, AnInsertIsDoubtfulOnlyIfAnEarlierRunMayHaveSentIt) {
  const Arguments inserts = {"--op", "insert", "--cdc"};
  db_.Put("7", {{"v", "other"}});
  EXPECT_THAT(Resume(inserts), Exits(3, R"(Refused line 293, id "7")"));

  proxy_.Inject("_bulk_docs", Fault::Answer(403), FaultProxy::kAlways);
  ASSERT_THAT(Resume(inserts), Exits(1));
  proxy_.Heal();
  EXPECT_THAT(Resume(inserts), Exits(0, R"(Doubtful line 293, id "7")"));
}

}  // namespace
}  // namespace couchdb_agent::test
