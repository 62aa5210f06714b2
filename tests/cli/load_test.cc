#include <algorithm>

#include "client/cli/row_spool.h"
#include "tests/cli/fixture.h"
#include "tests/support/agent/agent.h"

namespace couchdb_agent::test {
namespace {

using LoadTest = CommandTest;

TEST_F(LoadTest, RowsBecomeDocumentsAndASecondLoadChangesNothing) {
  const ProcessResult first = Load(Rows(2500));
  EXPECT_THAT(first, Exits(0));
  EXPECT_THAT(first.out, HasSubstr("2,500 written"));
  EXPECT_EQ(first.err, "");
  EXPECT_EQ(db_.Ids().size(), 2500);
  EXPECT_EQ(db_.Body("7"), R"({"id":7,"v":7})"_json);

  EXPECT_EQ(Summary(Rows(2500))["unchanged"], 2500);
  EXPECT_EQ(Summary(Rows(10), {"--cdc"})["written"], 10);
}

TEST_F(LoadTest, ARunningAgentGivesTheSameDocuments) {
  const Agent agent;
  EXPECT_THAT(Load(Rows(3), {"--agent", agent.address()}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("0", "1", "2"));
  EXPECT_THAT(agent.Metrics(), HasSubstr("couchsync-" + db_.name() + "-"));
}

TEST_F(LoadTest, AFileIsSentInTheOrderOfItsIds) {
  ASSERT_THAT(Load(Rows(30),
                   {"--set", "writeBatchSize=10", "--set", "writeConcurrency=1", "--rate", "100"}),
              Exits(0));
  std::vector<std::string> sent;
  for (const ProxiedRequest& request : proxy_.Requests("_bulk_docs")) {
    const Json body = request.json();
    for (const Json& document : body["docs"]) sent.push_back(document["_id"]);
  }
  EXPECT_EQ(sent, db_.Ids());
}

TEST_F(LoadTest, RepeatedKeysAreCountedAndTheLastRowWins) {
  const std::string rows = "id,v\n1,first\n2,only\n1,second\n1,last\n";
  for (const std::string& file : {folder_.Write("rows.csv", rows), std::string("-")}) {
    const ProcessResult result = Couch(With("load", file, {"--json", "--format", "csv"}), rows);
    EXPECT_THAT(result, Exits(0, R"("1" on lines 2 and 4)"));
    EXPECT_EQ(Json::parse(result.out)["repeatedKeys"], 2);
    EXPECT_EQ(db_.Body("1")["v"], "last");
  }
}

TEST_F(LoadTest, TheLastRowWinsWhenOneKeyIsSpelledInTwoWays) {
  EXPECT_EQ(Summary("id,v\n7,first\n007,last\n", {"--type", "id=int"})["repeatedKeys"], 1);
  EXPECT_EQ(db_.Body("7")["v"], "last");
}

TEST_F(LoadTest, KeysThatOnlyJoinAlikeAreNoRepeat) {
  EXPECT_EQ(Summary("id,b\nx::y,z\nx,y::z\n", {"--key", "b"})["repeatedKeys"], 0);
  EXPECT_EQ(db_.Ids().size(), 2);
}

TEST_F(LoadTest, EachOperationDoesWhatItsNameSays) {
  Store({{"a", {{"id", "a"}, {"kept", 1}}}, {"b", {{"id", "b"}}}});
  EXPECT_THAT(Load("id\na\nc\n", {"--op", "insert"}), Exits(3, R"(line 2, id "a")"));
  EXPECT_THAT(Load("id,added\na,2\n", {"--op", "merge"}), Exits(0));
  EXPECT_EQ(Summary("id\nb\nnone\n", {"--op", "delete"})["deleted"], 1);
  EXPECT_EQ(db_.All(),
            (Documents{{"a", {{"id", "a"}, {"kept", 1}, {"added", "2"}}}, {"c", {{"id", "c"}}}}));
}

TEST_F(LoadTest, FlagsAndAnEntityFileDeclareTheSame) {
  const std::string csv = folder_.Write("t.csv", "n,_bit1,born\n7,true,2001-02-03\n");
  const Json document = R"({"n":7,"bit1":true,"born":"2001-02-03"})"_json;
  EXPECT_THAT(Couch({"load",
                     "--key",
                     "n",
                     csv,
                     "--db",
                     db_.name(),
                     "--type",
                     "n=int",
                     "--type",
                     "bit1=boolean",
                     "--type",
                     "born=date",
                     "--rename",
                     "_bit1=bit1",
                     "--key-prefix",
                     "p",
                     "--key-suffix",
                     "flags",
                     "--key-separator",
                     "/"}),
              Exits(0));
  Json entity =
      R"({"keyMapping": {"prefix": "p", "keys": ["n"], "suffix": "file", "separator": "/"},
                    "types": {"n": "int", "bit1": "boolean", "born": "date"},
                    "renames": {"_bit1": "bit1"}})"_json;
  entity["name"] = db_.name();
  EXPECT_THAT(Couch({"load", csv, "--entity", folder_.Write("e.json", entity.dump())}), Exits(0));
  EXPECT_EQ(db_.All(), (Documents{{"p/7/file", document}, {"p/7/flags", document}}));

  EXPECT_THAT(Load("", {"--entity", folder_.Write("e.json", R"({"kyes":["n"]})")}),
              Exits(2, "kyes"));
}

TEST_F(LoadTest, ASlowPipeIsWrittenAsItArrives) {
  db_.Create();
  ProcessOptions options = Options();
  options.keep_input_open = true;
  Process load(Couchsync(With("load", "-", {})), options);
  for (const char* id : {"a", "b"}) {
    ASSERT_TRUE(load.Write(fmt::format("{{\"id\":\"{}\"}}\n", id)));
    ASSERT_TRUE(WaitUntil([&] { return !db_.Get(id).is_null(); }));
  }
  load.CloseInput();
  EXPECT_THAT(load.Wait(), Exits(0));
}

TEST_F(LoadTest, AFailureEndsALoadThatWaitsForItsPipe) {
  proxy_.Inject("_bulk_docs", Fault::Answer(403), FaultProxy::kAlways);
  ProcessOptions options = Options(Rows(1));
  options.keep_input_open = true;
  EXPECT_THAT(Process(Couchsync(With("load", "-", {})), options).Wait(),
              Exits(1, "Permission Denied"));
}

TEST_F(LoadTest, TheRateCapSpreadsTheRowsOut) {
  // Four batches of ten rows follow the first, a tenth of a second apart.
  EXPECT_GE(Summary(Rows(50), {"--rate", "100"})["seconds"], 0.4);
}

TEST_F(LoadTest, ADryRunShowsTheDocumentsAndNeedsNoServer) {
  proxy_.Refuse();
  const ProcessResult result = Couch(
      {"load", "-", "--db", "My Orders", "--key", "id", "--dry-run", "--dead-letter", "letters"},
      "{\"id\":1,\n\"n\":12345678901234567890123}\n{\"id\":\"_x\"}\n");
  EXPECT_THAT(result, Exits(3, "line 3"));
  EXPECT_EQ(result.out, R"({"database":"my_orders","op":"upsert","line":1,"id":"1","doc":)"
                        R"({"_id":"1","id":1,"n":12345678901234567890123}})"
                        "\n");
  EXPECT_FALSE(std::filesystem::exists(folder_.File("letters")));
}

TEST_F(LoadTest, TheJsonSummaryCarriesAFailure) {
  proxy_.Refuse();
  const ProcessResult result = Load(Rows(1), {"--json"});
  EXPECT_THAT(result, Exits(1, "Server Unreachable"));
  EXPECT_THAT(Json::parse(result.out)["error"].get<std::string>(), HasSubstr("Server Unreachable"));
}

using ShapesTest = CommandTest;

TEST_F(ShapesTest, RowsThatEachHaveOtherFieldsKeepThemThroughTheSort) {
  // Each row has the fields whose bits are set in its id, and many more that all share.
  const auto row = [](int id) {
    Json fields = {{"id", id}, {"n", id}};
    for (int i = 0; i < 200; ++i) {
      if (i >= 16 || (id >> i & 1) != 0) fields[fmt::format("f{}", i)] = i;
    }
    return fields;
  };
  const auto lines = [&](int count) {
    std::string text;
    for (int id = 0; id < count; ++id) text += row(id).dump() + "\n";
    return text;
  };
  // More than the spool keeps tables for.
  constexpr int kRows = 800;
  ASSERT_THAT(Load(lines(kRows), {"--type", "n=int"}), Exits(0));
  const Documents stored = db_.All();
  ASSERT_EQ(stored.size(), kRows);
  for (const auto& [id, body] : stored) ASSERT_EQ(body, row(std::stoi(id)));
}

TEST_F(ShapesTest, TheSpoolHoldsOnToNoTableButTheLast) {
  couchsync::cli::RowSpool spool(false);
  couchsync::formats::Record record;
  record.table = std::make_shared<couchsync::formats::Table>();
  const std::weak_ptr first = record.table;
  ASSERT_TRUE(spool.Add(record, true).ok());
  record.table = std::make_shared<couchsync::formats::Table>();
  ASSERT_TRUE(spool.Add(record, true).ok());
  EXPECT_TRUE(first.expired());
}

TEST_F(ShapesTest, OnePatternRenamesEveryReservedName) {
  const std::string table = "id,_a,_b,_rev\n1,x,y,1-0\n";
  EXPECT_THAT(Load(table), Exits(2, "--rename '_*=*'"));
  EXPECT_THAT(Load(table, {"--rename", "_b=c", "--rename", "_*=*"}), Exits(0));
  EXPECT_EQ(db_.Body("1"), (Json{{"id", "1"}, {"a", "x"}, {"c", "y"}}));

  const std::string documents = R"({"id":2,"_a":1,"_rev":"1-0"} {"id":3,"_a":1,"a":2})";
  EXPECT_THAT(Load(documents, {"--rename", "_*=*"}), Exits(3, "already has"));
  EXPECT_EQ(db_.Body("2"), (Json{{"id", 2}, {"a", 1}}));
}

}  // namespace
}  // namespace couchdb_agent::test
