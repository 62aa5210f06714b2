// Inputs and servers that are known to break loaders, from the file to the stored documents.

#include "tests/cli/fixture.h"

namespace couchdb_agent::test {
namespace {

using InputCasesTest = CommandTest;

TEST_F(InputCasesTest, OneHugeRowCostsOnlyItself) {
  const std::string huge = fmt::format("{{\"id\":\"500x\",\"v\":\"{:x<9000000}\"}}\n", "");
  EXPECT_THAT(Load(huge + Rows(999)), Exits(3, R"(line 1, id "500x")"));
  EXPECT_EQ(db_.Ids().size(), 999);
}

TEST_F(InputCasesTest, RequestsShrinkToAProxysBodyLimit) {
  proxy_.SetScript(BodyLimit(4000));
  EXPECT_EQ(Summary(Rows(500))["written"], 500);
  EXPECT_EQ(db_.Ids().size(), 500);
}

TEST_F(InputCasesTest, AReservedKeyCostsOnlyItsRow) {
  EXPECT_THAT(Load("id\na\n_x\nb\n"), Exits(3, "line 3"));
  EXPECT_THAT(db_.Ids(), ElementsAre("a", "b"));
}

TEST_F(InputCasesTest, AValidatorsReasonIsShown) {
  db_.Create();
  db_.SetValidator("function(doc) { if (doc.id === 1) throw({forbidden: 'no ones'}); }");
  const ProcessResult result = Load(Rows(3));
  EXPECT_THAT(result, Exits(3, R"(line 2, id "1")"));
  EXPECT_THAT(result.err, HasSubstr("no ones"));
  EXPECT_EQ(db_.All().size(), 2);
}

TEST_F(InputCasesTest, ARateLimitedServerSlowsTheLoadDown) {
  proxy_.SetScript(RateLimit(5));
  EXPECT_EQ(Summary(Rows(60), {"--set", "writeBatchSize=10"})["rows"], 60);
  EXPECT_EQ(db_.Ids().size(), 60);
}

TEST_F(InputCasesTest, AWrongPasswordStopsAtTheFirstRequest) {
  environment_["COUCHDB_PASSWORD"] = "not-the-password";
  const ProcessResult result = Load(Rows(1));
  EXPECT_THAT(result, Exits(1, "Authentication Failed"));
  EXPECT_THAT(result.err, HasSubstr("Check the username"));
  EXPECT_THAT(result.err, Not(HasSubstr("not-the-password")));
  EXPECT_EQ(proxy_.Count(), 1);
}

TEST_F(InputCasesTest, AUserWhoIsNoMemberIsToldSo) {
  db_.Create();
  db_.SetMembers({"someone"});
  CouchDb::Shared().AddUser("outsider", "outside");
  environment_["COUCHDB_USER"] = "outsider";
  environment_["COUCHDB_PASSWORD"] = "outside";
  const ProcessResult result = Load(Rows(1));
  EXPECT_THAT(result, Exits(1, "Permission Denied"));
  EXPECT_THAT(result.err, Not(HasSubstr("Trying again")));
}

TEST_F(InputCasesTest, APlainKeyForAPartitionedDatabaseGivesTheRule) {
  db_.Create("q=1&partitioned=true");
  EXPECT_THAT(Load("id\n42\neu:42\n"), Exits(3, "partition:id"));
  EXPECT_THAT(db_.Ids(), ElementsAre("eu:42"));
}

TEST_F(InputCasesTest, ALastLineThatIsCutOffIsNamed) {
  EXPECT_THAT(Load(Rows(2) + R"({"id":9,"v":"cut)"), Exits(3, "line 3"));
  EXPECT_THAT(db_.Ids(), ElementsAre("0", "1"));
}

TEST_F(InputCasesTest, ExportedDocumentsKeepTheirIdsWithoutAKeyFlag) {
  EXPECT_THAT(Couch({"load", "-", "--db", db_.name()}, R"([{"_id":"a","_rev":"7-abc","v":1}])"),
              Exits(0));
  EXPECT_EQ(db_.All(), (Documents{{"a", {{"v", 1}}}}));
  EXPECT_THAT(db_.Get("a")["_rev"].get<std::string>(), testing::StartsWith("1-"));
}

TEST_F(InputCasesTest, ASpreadsheetsCsvKeepsItsFirstColumnAndItsZeros) {
  EXPECT_THAT(Load("\xEF\xBB\xBFid;zip;n\r\n\r\na;01569;01569\r\n", {"--type", "n=int"}), Exits(0));
  EXPECT_EQ(db_.All(), (Documents{{"a", {{"id", "a"}, {"zip", "01569"}, {"n", 1569}}}}));
}

class DebeziumTest : public CommandTest {
 protected:
  static std::string Event(const char* op, const Json& before, const Json& after,
                           const std::string& table = "t", const Json& columns = nullptr) {
    const Json payload = {
        {"op", op}, {"before", before}, {"after", after}, {"source", {{"table", table}}}};
    if (columns.is_null()) return payload.dump() + "\n";
    Json fields = Json::array();
    for (const char* side : {"before", "after"}) {
      fields.push_back({{"type", "struct"}, {"field", side}, {"fields", columns}});
    }
    return Json{{"schema", {{"type", "struct"}, {"fields", fields}}}, {"payload", payload}}.dump() +
           "\n";
  }

  static std::string Create(int id, const std::string& table = "t") {
    return Event("c", nullptr, {{"id", id}}, table);
  }

  const Arguments debezium_ = {"--format", "debezium"};
};

TEST_F(DebeziumTest, AnUnavailableValueLeavesTheStoredOne) {
  EXPECT_THAT(
      Load(Event("c", nullptr, {{"id", 1}, {"bio", "long"}, {"n", 1}}) +
               Event("u", nullptr, {{"id", 1}, {"bio", "__debezium_unavailable_value"}, {"n", 2}}),
           debezium_),
      Exits(0));
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"bio":"long","n":2})"_json);
}

TEST_F(DebeziumTest, LogicalTypesAreDecodedAndColumnsMayChangeMidway) {
  const Json decimals = R"([{"field":"id","type":"int32"},
      {"field":"a","type":"bytes","name":"org.apache.kafka.connect.data.Decimal",
       "parameters":{"scale":"4"}},
      {"field":"b","type":"bytes","name":"org.apache.kafka.connect.data.Decimal",
       "parameters":{"scale":"0"}}])"_json;
  const Json moment = R"([{"field":"at","type":"int64","name":"io.debezium.time.MicroTimestamp"},
      {"field":"id","type":"int32"}])"_json;
  EXPECT_THAT(
      Load(Event("c", nullptr, {{"id", 1}, {"a", "EtaH"}, {"b", "AP//////////"}}, "t", decimals) +
               Event("c", nullptr, {{"id", 2}, {"at", -6795364578871000}}, "t", moment),
           debezium_),
      Exits(0));
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"a":"123.4567","b":"18446744073709551615"})"_json);
  EXPECT_EQ(db_.Body("2"), R"({"id":2,"at":"1754-08-30T22:43:41.129"})"_json);
}

TEST_F(DebeziumTest, ATombstoneAfterADeleteIsNoError) {
  EXPECT_THAT(Load(Create(1) + Event("d", {{"id", 1}}, nullptr) + "null\n" + Create(2), debezium_),
              Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("2"));
}

TEST_F(DebeziumTest, AKeyChangeRemovesTheOldDocument) {
  EXPECT_THAT(Load(Create(2) + Event("u", {{"id", 2}}, {{"id", 1}}), debezium_), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("1"));
}

TEST_F(DebeziumTest, EachTableGetsItsDatabaseAndATruncateEmptiesOnlyItsOwn) {
  const Database other = CouchDb::Shared().Unique();
  const std::string events = Create(1, db_.name()) + Create(1, other.name()) +
                             Event("t", nullptr, nullptr, db_.name()) + Create(2, db_.name());
  EXPECT_THAT(Couch({"load", "-", "--format", "debezium", "--key", "id"}, events), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("2"));
  EXPECT_THAT(other.Ids(), ElementsAre("1"));
}

TEST_F(DebeziumTest, TwoTablesShareOneDatabaseOnlyOnRequest) {
  const std::string events = Create(1, "a") + Create(2, "b");
  EXPECT_THAT(Load(events, debezium_), Exits(2, "--mix-tables"));
  EXPECT_THAT(Load(events, {"--format", "debezium", "--mix-tables"}), Exits(0));
  EXPECT_THAT(db_.Ids(), ElementsAre("1", "2"));
}

}  // namespace
}  // namespace couchdb_agent::test
