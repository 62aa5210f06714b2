#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

class Databases : public Spec {
 protected:
  absl::StatusOr<v1::CreateDatabaseResponse> Create(bool execute) const {
    v1::CreateDatabaseRequest request;
    request.set_entity(db_.name());
    request.set_execute(execute);
    return agent_.Call(&Stub::CreateDatabase, request);
  }
};

TEST_F(Databases, AreNamedByPrefixThenOverrideOrTableAndMadeValid) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"", "Sales.Order Lines", "", "sales_order_lines"},
      {"", "Stra\u00dfe/(a+b)-$", "", "stra_e/(a+b)-$"},
      {"", "2024", "", "gs_2024"},
      {"", "_replicator", "", "gs__replicator"},
      {"EU_", "2024", "", "eu_2024"},
      {"1-", "ignored", "Chosen", "gs_1-chosen"}};
  for (const auto& [prefix, table, chosen, database] : cases) {
    ASSERT_OK_AND_ASSIGN(
        const auto pipeline,
        agent_.Configure(server_, table,
                         "configuration { shards: 1 database_name_prefix: '" + prefix + "' }",
                         "configuration { database_name: '" + chosen + "' }"));
    EXPECT_EQ(pipeline.entities(0).database(), database);
    EXPECT_EQ(agent_.Write(BatchOf(table, Numbered(Insert, 1, 1))).written(), 1);
    EXPECT_THAT(couch_.Open(database).Ids(), ElementsAre("1"));
  }
}

TEST_F(Databases, WithANameThatIsTooLongAreRefused) {
  EXPECT_THAT(agent_.Configure(server_, std::string(239, 'a')),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "238"));
}

TEST_F(Databases, AreSharedByTwoTablesOnlyOnRequest) {
  EXPECT_THAT(agent_.Configure(server_, "a.b", "entities { name: 'A_B' }"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, R"("a.b" and "A_B")"));
  Prepare("entities { name: 'more' keys: 'id' configuration { database_name: '" + db_.name() +
          "' } }");
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
  EXPECT_EQ(agent_.Write(BatchOf("more", Numbered(Insert, 2, 1))).written(), 1);
  EXPECT_THAT(db_.Ids(), ElementsAre("1", "2"));
}

TEST_F(Databases, AreCreatedByTheFirstWriteWithEightShards) {
  ASSERT_OK(TryConfigure());
  EXPECT_FALSE(db_.Exists());
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 1)), "written 1");
  EXPECT_EQ(db_.Info()["cluster"]["q"], 8);
}

TEST_F(Databases, AreCreatedWithTheGivenShardsAndReplicas) {
  ASSERT_OK(TryConfigure("configuration { shards: 3 replicas: 1 }"));
  EXPECT_EQ(Apply(Numbered(Insert, 1, 1)), "written 1");
  EXPECT_EQ(proxy_.Requests("PUT /").at(0).target, "/" + db_.name() + "?q=3&n=1");
  EXPECT_EQ(db_.Info()["cluster"]["q"], 3);
}

TEST_F(Databases, AreNotCreatedWhenThatIsTurnedOff) {
  ASSERT_OK(TryConfigure("configuration { create_database_if_missing: false }"));
  const v1::Error error = Write(Numbered(Upsert, 1, 1)).error();
  EXPECT_EQ(error.title(), "Database Not Found");
  EXPECT_THAT(error.detail(), HasSubstr(db_.name()));
  EXPECT_THAT(error.remedy(), HasSubstr("createDatabaseIfMissing"));
  EXPECT_FALSE(db_.Exists());
  db_.Create();
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 1)), "written 1");
}

TEST_F(Databases, ThatSomeoneElseCreatesMeanwhileAreUsed) {
  ASSERT_OK(TryConfigure());
  const auto win_the_race = [&](ProxiedRequest&) {
    db_.Create();
    db_.Put("1", {{"theirs", true}});
  };
  proxy_.Inject("PUT /", {.rewrite_request = win_the_race});
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 2), "snapshot: true"), "written 2");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"v":1})"_json);
}

TEST_F(Databases, HaveACreateStatementThatLeavesZeroesOut) {
  for (const auto& [settings, query] :
       std::vector<std::pair<std::string, std::string>>{{"", "?q=8"},
                                                        {"shards: 4 replicas: 2", "?q=4&n=2"},
                                                        {"shards: 0 replicas: 3", "?n=3"},
                                                        {"shards: 0", ""}}) {
    ASSERT_OK(TryConfigure("configuration {" + settings + "}"));
    ASSERT_OK_AND_ASSIGN(const auto answer, Create(false));
    EXPECT_EQ(Json::parse(answer.statement()),
              (Json{{"method", "PUT"}, {"path", "/" + db_.name() + query}}));
  }
  EXPECT_FALSE(db_.Exists());
  EXPECT_TRUE(Create(true).value().created());
  EXPECT_EQ(db_.Info()["cluster"]["q"], 2) << "the server's default";
  EXPECT_FALSE(Create(true).value().created());
}

TEST_F(Databases, ThatArePartitionedAreWrittenLikeAnyOther) {
  db_.Create("q=2&partitioned=true");
  Prepare("", "key_mapping { keys: ['region', 'n'] separator: ':' }");
  EXPECT_EQ(Apply({Insert(R"({"region":"eu","n":1})"), Upsert(R"({"region":"us","n":2})")}),
            "written 2");
  EXPECT_EQ(Apply({Delete(R"({"region":"us","n":2})")}), "deleted 1");
  EXPECT_THAT(db_.Ids(), ElementsAre("eu:1"));
}

}  // namespace
}  // namespace couchdb_agent::test
