// The commands that compare a database with an input, or delete from it.

#include <fstream>

#include "absl/strings/str_replace.h"
#include "tests/cli/fixture.h"

namespace couchdb_agent::test {
namespace {

class MirrorTest : public CommandTest {
 protected:
  MirrorTest() { Store({{"1", {{"id", 1}, {"v", 1}}}, {"old \"é\"", {{"v", 0}}}}); }

  void ExpectNothingDeleted() const { EXPECT_FALSE(db_.Get("old \"é\"").is_null()); }
};

TEST_F(MirrorTest, PruneDeletesWhatTheInputLacksAndLeavesTheRestUntouched) {
  db_.Put("_design/app", Json::object());
  const Json before = db_.Get("1");
  EXPECT_EQ(Summary(Rows(3), {"--prune"})["pruned"], 1);
  EXPECT_THAT(db_.Ids(), ElementsAre("0", "1", "2", "_design/app"));
  EXPECT_EQ(db_.Get("1"), before);
}

TEST_F(MirrorTest, PruneGoesByTheIdsThatTheAgentMade) {
  const Arguments keyed = {"--prune", "--key", "b", "--key-prefix", "p"};
  EXPECT_THAT(Couch(With("load", "-", keyed), R"({"id":"x::y","b":"z"} {"id":"x","b":"y::z"})"),
              Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre(testing::StartsWith("p::"), testing::StartsWith("p::")));
}

TEST_F(MirrorTest, PruneDeletesNothingAfterARefusalOrAFailure) {
  EXPECT_THAT(Load(Rows(2) + R"({"id":"_x"})", {"--prune"}), Exits(3, "Nothing was pruned"));
  proxy_.Inject("_bulk_docs", Fault::Answer(403), FaultProxy::kAlways);
  EXPECT_THAT(Load(Rows(5), {"--prune"}), Exits(1));
  ExpectNothingDeleted();
}

TEST_F(MirrorTest, PruneDeletesNothingIfTheFileChangedMeanwhile) {
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate));
  Process load(Couchsync(With("load", folder_.Write("rows", Rows(2)), {"--prune"})), Options());
  ASSERT_TRUE(gate.WaitForArrivals());
  folder_.Write("rows", Rows(3));
  gate.Open();
  EXPECT_THAT(load.Wait(), Exits(1, "changed while"));
  ExpectNothingDeleted();
}

TEST_F(MirrorTest, ADeleteThatTheDatabaseRefusesFailsThePrune) {
  db_.SetValidator("function(doc) { if (doc._deleted) throw({forbidden: 'keep it'}); }");
  EXPECT_THAT(Load(Rows(2), {"--prune"}), Exits(1, "keep it"));
}

TEST_F(MirrorTest, AnEmptyInputDeletesNothingUnlessThatIsAllowed) {
  for (const char* flag : {"--prune", "--truncate"}) {
    for (const char* empty : {"", "id,v\n"}) {
      EXPECT_THAT(Load(empty, {flag}), Exits(1, "--allow-empty"));
    }
  }
  ExpectNothingDeleted();
  EXPECT_THAT(Load("", {"--prune", "--allow-empty"}), Exits(0));
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

TEST_F(MirrorTest, DeadLettersNeverReplaceTheDatabase) {
  ASSERT_THAT(Load(R"({"id":"_x"})", {"--dead-letter", "letters"}), Exits(3));
  const std::string fixed = absl::StrReplaceAll(ReadFile(folder_.File("letters")), {{"_x", "x"}});
  EXPECT_THAT(Load(fixed, {"--truncate"}), Exits(2, "dead-letter file"));
  EXPECT_THAT(Couch(With("load", "-", {"--prune"}), fixed), Exits(2, "dead-letter file"));
  ExpectNothingDeleted();
}

TEST_F(MirrorTest, EventsPruneOnlyWhenTheyAreSaidToBeComplete) {
  const std::string event = R"({"op":"c","before":null,"after":{"id":7},"source":{"table":"t"}})";
  EXPECT_THAT(Load(event, {"--prune"}), Exits(2, "--complete"));
  ExpectNothingDeleted();
  EXPECT_THAT(Load(event, {"--prune", "--complete"}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("7"));
}

TEST_F(MirrorTest, AReaderThatStoresNothingLeavesAFeedsCheckpointAlone) {
  for (const char* reader : {"load - --dry-run", "verify -"}) {
    const std::string script = fmt::format(
        R"("$0" changes --db {0} --checkpoint seen | "$0" {1} --db {0})", db_.name(), reader);
    EXPECT_THAT(RunProgram({"sh", "-c", script, ProgramPath("couchsync")}, Options()), Exits(0));
    const ProcessResult rest = Couch({"changes", "--db", db_.name(), "--checkpoint", "seen"});
    EXPECT_EQ(ParseLines(rest.out).size(), 2) << reader;
    std::filesystem::remove(folder_.File("seen"));
  }
}

TEST_F(MirrorTest, TruncateReplacesTheContent) {
  EXPECT_EQ(Summary(R"({"id":"new"})", {"--truncate"})["truncated"], 2);
  EXPECT_THAT(db_.Ids(), ElementsAre("new"));
}

TEST_F(MirrorTest, TruncateDeletesNothingForABadInput) {
  EXPECT_THAT(Couch(With("load", "missing.csv", {"--truncate"})), Not(Exits(0)));
  EXPECT_THAT(Load("other,v\n1,2\n", {"--truncate"}), Not(Exits(0)));
  EXPECT_THAT(Load(Rows(1500) + R"({"id":"_x"})", {"--truncate"}), Exits(1, "line 1501"));
  EXPECT_THAT(Couch(With("load", "-", {"--truncate"}), Rows(1500) + R"({"id":"cut)"),
              Exits(1, "nothing was deleted"));
  EXPECT_THAT(Load(R"({"id":"_x"})", {"--truncate", "--max-refusals", "5"}), Exits(1));
  ExpectNothingDeleted();

  EXPECT_THAT(Load(Rows(1) + R"({"id":"_x"})", {"--truncate", "--max-refusals", "1"}), Exits(3));
  EXPECT_THAT(db_.Ids(), ElementsAre("0"));
}

TEST_F(MirrorTest, ADryRunListsWhatWouldBePrunedAndDeletesNothing) {
  const ProcessResult result = Load(Rows(2), {"--prune", "--dry-run"});
  EXPECT_THAT(result, Exits(0));
  EXPECT_EQ(ParseLines(result.out).back(),
            (Json{{"database", db_.name()}, {"op", "prune"}, {"id", "old \"é\""}}));
  EXPECT_THAT(Load(Rows(2), {"--truncate", "--dry-run"}), Exits(0));
  EXPECT_EQ(db_.Ids().size(), 2);
}

TEST_F(MirrorTest, VerifyListsMissingDifferingAndExtraDocuments) {
  db_.Put("2", {{"id", 2}, {"v", "other"}});
  const ProcessResult result = Couch(With("verify", "-", {"--json"}), Rows(3));
  EXPECT_THAT(result, Exits(3));
  const std::vector<Json> lines = ParseLines(result.out);
  ASSERT_EQ(lines.size(), 4);
  EXPECT_EQ(lines[0], R"({"difference":"missing","id":"0","line":3})"_json);
  EXPECT_EQ(lines[1], R"({"difference":"differing","id":"2","line":1})"_json);
  EXPECT_EQ(lines[2], R"({"difference":"extra","id":"old \"é\"","line":null})"_json);
  EXPECT_EQ(lines[3]["equal"], 1);
  EXPECT_EQ(proxy_.Count("_bulk_docs"), 0);
}

TEST_F(MirrorTest, VerifyAgreesWithALoadOfRepeatedKeys) {
  ASSERT_THAT(Load("{\"id\":1,\"v\":\"early\"}\n" + Rows(1200), {"--prune"}), Exits(0));
  const ProcessResult result = Couch(With("verify", "input", {}));
  EXPECT_THAT(result, Exits(0, "1 row repeated"));
  EXPECT_THAT(result.out, HasSubstr("1,200 equal, 0 missing"));
}

TEST_F(MirrorTest, VerifySaysWhenItComparedOnlySomeFields) {
  EXPECT_THAT(Couch(With("verify", "-", {"--op", "merge"}), Rows(2)).err,
              HasSubstr("For 2 keys, the last change is partial"));
}

TEST_F(MirrorTest, VerifyFindsEveryRowMissingFromAMissingDatabase) {
  db_.Drop();
  const ProcessResult result = Couch(With("verify", "-", {}), Rows(2));
  EXPECT_THAT(result, Exits(3));
  EXPECT_THAT(result.out, HasSubstr("2 missing"));
  EXPECT_FALSE(db_.Exists());
}

TEST_F(MirrorTest, TheTruncateCommandLeavesDesignDocuments) {
  db_.Put("_design/app", Json::object());
  EXPECT_THAT(Couch({"truncate", "--db", db_.name(), "--set", "truncateStrategy=SKIP"}).out,
              HasSubstr("SKIP"));
  EXPECT_THAT(Couch({"truncate", "--db", db_.name()}).out, HasSubstr("Deleted 2 documents"));
  EXPECT_THAT(db_.Ids(), ElementsAre("_design/app"));
  EXPECT_THAT(Couch({"truncate", "--db", "mistyped"}).out, HasSubstr("does not exist"));
}

TEST_F(MirrorTest, RowsThatAreChangesPruneOnlyWhenTheyAreSaidToBeComplete) {
  EXPECT_THAT(Load(Rows(1), {"--cdc", "--prune"}), Exits(2, "--complete"));
  ExpectNothingDeleted();
  EXPECT_THAT(Load(Rows(1), {"--cdc", "--prune", "--complete"}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("0"));
}

TEST_F(MirrorTest, OneTablesTruncateEventIsRefusedWhereTablesAreMixed) {
  const ProcessResult result = Load(R"({"op":"c","after":{"id":7},"source":{"table":"a"}}
{"op":"t","source":{"table":"b"}}
{"op":"c","after":{"id":8},"source":{"table":"b"}})",
                                    {"--mix-tables", "--format", "debezium"});
  EXPECT_THAT(result, Exits(3, "line 2: this event truncates one table"));
  EXPECT_THAT(db_.Ids(), testing::IsSupersetOf({"1", "7", "8"}));
}

TEST_F(MirrorTest, TruncateDeletesNothingIfTheFileIsStillBeingWritten) {
  const Gate gate;
  proxy_.Inject("_session", Fault::Hold(gate));
  Process load(Couchsync(With("load", folder_.Write("rows", Rows(2)), {"--truncate"})), Options());
  ASSERT_TRUE(gate.WaitForArrivals());
  std::ofstream(folder_.File("rows"), std::ios::app) << "{\"id\":9}\n";
  gate.Open();
  EXPECT_THAT(load.Wait(), Exits(1, "changed while"));
  ExpectNothingDeleted();
}

TEST_F(MirrorTest, AnExportWithADesignDocumentReplacesAndVerifies) {
  const Database source = CouchDb::Shared().Create();
  source.Put("_design/app", {{"language", "javascript"}});
  const auto all_docs = [&] { return source.Request("GET", "/_all_docs?include_docs=true").body; };
  for (const char* flag : {"--prune", "--truncate"}) {
    EXPECT_THAT(Couch({"load", "-", "--db", db_.name(), flag}, all_docs()), Exits(1, "no rows"));
  }
  ExpectNothingDeleted();

  source.Put("a", {{"v", 1}});
  const std::string feed = Couch({"changes", "--db", source.name(), "--design-documents"}).out;
  const std::string backup = Json{source.Get("_design/app"), source.Get("a")}.dump();
  for (const std::string& text : {all_docs(), feed, backup}) {
    const std::string file = folder_.Write("export", text);
    for (const char* flag : {"--prune", "--truncate"}) {
      db_.Put("extra", {{"v", 0}});
      const ProcessResult result =
          Couch({"load", file, "--db", db_.name(), flag, "--complete", "--json"});
      ASSERT_THAT(result, Exits(0, "design documents are skipped")) << text;
      EXPECT_EQ(Json::parse(result.out)["skipped"], 1);
      EXPECT_THAT(db_.Ids(), ElementsAre("a"));
    }
    EXPECT_THAT(Couch({"verify", file, "--db", db_.name()}), Exits(0));
  }
  EXPECT_THAT(Couch({"load", "-", "--db", db_.name()}, R"({"_id":"_design/x"})"), Exits(3));
}

}  // namespace
}  // namespace couchdb_agent::test
