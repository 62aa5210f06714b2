#include "service/couch/databases.h"

#include <zlib.h>

#include <regex>
#include <thread>

#include "service/couch/shards.h"
#include "tests/couch/fixture.h"

namespace couchdb_agent::couch {
namespace {

class Databases : public ClientTest {
 protected:
  static std::vector<std::string> EveryId(Client& client, const Database& db, int limit) {
    std::vector<std::string> ids;
    while (true) {
      const auto page = ListIds(client, db.name(), ids.empty() ? "" : ids.back(), limit).value();
      if (page.empty()) return ids;
      ids.insert(ids.end(), page.begin(), page.end());
    }
  }

  // Recreates `db`, and checks that it takes a write and is what it was but for its documents.
  static void ExpectRecreated(Client& client, const Database& db) {
    db.Put("p:row", {{"a", 1}});
    const Json security = db.Call("GET", "/_security");
    ASSERT_OK_AND_ASSIGN(const DatabaseInfo before, DescribeDatabase(client, db.name()));
    ASSERT_THAT(RecreateDatabase(client, db.name()), IsOkAndHolds(before.documents));
    ASSERT_OK_AND_ASSIGN(const DatabaseInfo after, DescribeDatabase(client, db.name()));
    EXPECT_EQ(after.shape, before.shape);
    EXPECT_NE(after.instance, before.instance);
    EXPECT_EQ(db.Call("GET", "/_security"), security);
    db.Put("p:new", {{"a", 2}});
    EXPECT_THAT(db.Ids(), ElementsAre("p:new"));
  }

  static Fault FileExists() { return Fault::Answer(412, R"({"error":"file_exists"})"); }
};

TEST_F(Databases, TheStatementLeavesOutZerosAndEncodesTheName) {
  EXPECT_EQ(CreateStatement("orders", {.shards = 8}), R"({"method":"PUT","path":"/orders?q=8"})");
  EXPECT_EQ(CreateStatement("a/b+c", {}), R"({"method":"PUT","path":"/a%2Fb%2Bc"})");
  EXPECT_EQ(CreateStatement("a", {2, 3}), R"({"method":"PUT","path":"/a?q=2&n=3"})");
}

TEST_F(Databases, ADatabaseIsCreatedWithItsShapeAndDescribed) {
  const Database db = couch_.Open(couch_.Unique().name() + "/a+b$()");
  const auto client = Direct();
  EXPECT_THAT(DescribeDatabase(*client, db.name()), FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND));
  EXPECT_THAT(CreateDatabase(*client, db.name(), {4, 1, true}), IsOkAndHolds(true));
  EXPECT_THAT(CreateDatabase(*client, db.name(), {}), IsOkAndHolds(false));
  db.PutAll({{"p:a", {{"x", 1}}}, {"p:b", {{"x", 2}}}, {"p:c", {{"x", 3}}}});
  db.Delete("p:c");
  ASSERT_OK_AND_ASSIGN(const DatabaseInfo info, DescribeDatabase(*client, db.name()));
  EXPECT_EQ(info.shape, (DatabaseShape{4, 1, true}));
  EXPECT_EQ(info.documents, 2);
  EXPECT_GT(info.content_bytes, 0);
}

TEST_F(Databases, OfManyCreationsAtOnceNoneFails) {
  const Database db = couch_.Unique();
  const auto client = Direct();
  std::vector<std::jthread> creators(6);
  for (std::jthread& creator : creators) {
    creator = std::jthread([&] { EXPECT_OK(CreateDatabase(*client, db.name(), {2})); });
  }
  creators.clear();
  EXPECT_TRUE(db.Exists());
}

TEST_F(Databases, A412IsNotTakenForADatabase) {
  for (const Fault& fault : {FileExists(), Fault::Answer(412, R"({"error":"nodedown"})")}) {
    const Database db = couch_.Unique();
    proxy_.Inject("PUT", fault, 2);
    EXPECT_THAT(CreateDatabase(*Proxied(), db.name(), {1}), IsOkAndHolds(true));
    EXPECT_TRUE(db.Exists());
  }
}

TEST_F(Databases, AProxyThatHidesTheLoginAndTheNodesStopsNoCreation) {
  for (const int status : {302, 403, 404}) {
    proxy_.Heal();
    proxy_.Inject("_session", Fault::Answer(status), FaultProxy::kAlways);
    proxy_.Inject("_membership", Fault::Answer(status), FaultProxy::kAlways);
    EXPECT_THAT(CreateDatabase(*Proxied(), couch_.Unique().name(), {}), IsOkAndHolds(true))
        << status;
  }
}

TEST_F(Databases, A202IsACreation) {
  proxy_.Inject("PUT", Fault::Rewrite([](test::HttpReply& reply) { reply.status = 202; }));
  EXPECT_THAT(CreateDatabase(*Proxied(), couch_.Unique().name(), {1}), IsOkAndHolds(true));
}

TEST_F(Databases, ADatabaseIsNeverCreatedTwiceWithinASecond) {
  const Database db = couch_.Unique();
  const auto client = Direct();
  ASSERT_OK(CreateDatabase(*client, db.name(), {1}));
  const Json first = db.Info().at("instance_start_time");
  db.Drop();
  EXPECT_THAT(CreateDatabase(*client, db.name(), {1}), IsOkAndHolds(true));
  EXPECT_NE(db.Info().at("instance_start_time"), first);
}

TEST_F(Databases, AMemberIsToldOfTheMissingRightAndNotOfThePassword) {
  const Database db = couch_.Create();
  db.Put("kept", {{"a", 1}});
  const auto client = ClientFor(MemberOf(db));
  for (const absl::Status& status : {CreateDatabase(*client, couch_.Unique().name(), {}).status(),
                                     RecreateDatabase(*client, db.name()).status()}) {
    EXPECT_THAT(status, FailsWith(v1::ERROR_CODE_PERMISSION_DENIED, "server administrator"));
    EXPECT_THAT(Message(status), Not(HasSubstr("password")));
  }
  EXPECT_THAT(CreateDatabase(*client, db.name(), {}), IsOkAndHolds(false));
  EXPECT_THAT(EveryId(*client, db, 10), ElementsAre("kept"));
  EXPECT_THAT(DescribeDatabase(*client, couch_.Create().name()),
              FailsWith(v1::ERROR_CODE_PERMISSION_DENIED, "members"));
}

TEST_F(Databases, ShardsHoldTheIdsWhoseCrcFallsInTheirRange) {
  const Database db = couch_.Create("q=4");
  ASSERT_OK_AND_ASSIGN(const auto starts, ShardStarts(*ClientFor(MemberOf(db)), db.name()));
  ASSERT_THAT(starts, ElementsAre(0, 0x40000000, 0x80000000, 0xc0000000));
  for (const std::string id : {"a", "b", "c", "order-17"}) {
    const uint32_t hash = crc32(0, reinterpret_cast<const Bytef*>(id.data()), id.size());
    const std::string range = db.Call("GET", "/_shards/" + id).at("range");
    EXPECT_EQ(std::stoul(range, nullptr, 16), starts[hash >> 30]);
  }
}

TEST_F(Databases, RecreatingKeepsTheShapeAndTheSecurity) {
  const Database db = couch_.Create("q=3&partitioned=true");
  db.SetMembers({"ann", "bö"});
  ExpectRecreated(*Direct(), db);
}

TEST_F(Databases, RecreatingSurvivesLostRepliesAndKeepsAPublicDatabasePublic) {
  const Database db = couch_.Create();
  db.Call("PUT", "/_security", Json::object());
  proxy_.Inject("DELETE", Fault::DropReply());
  proxy_.Inject("?q=", FileExists());
  proxy_.Inject("?q=", Fault::DropReply());
  proxy_.Inject("PUT /" + db.name() + "/_security", Fault::Answer(200, R"({"ok":true})"));
  ExpectRecreated(*Proxied(), db);
}

TEST_F(Databases, AnUnfinishedRecreationHandsTheSecurityOver) {
  const Database db = couch_.Create();
  db.SetMembers({"ann"});
  const std::string security = db.Call("GET", "/_security").at("members").dump();
  proxy_.Inject("PUT", Fault::Answer(503), FaultProxy::kAlways);
  const absl::Status status = RecreateDatabase(*Proxied(kNoRetries), db.name()).status();
  EXPECT_THAT(status, FailsWith(v1::ERROR_CODE_SERVER_ERROR, security));
  EXPECT_THAT(Message(status), HasSubstr("?q=1&n=1"));
  EXPECT_FALSE(ToError(status).retryable());
}

// Each recreation waits a second, so the 200 are spread over 40 databases. With
// COUCHDB_AGENT_LONG=1, one database gets them all, one after another.
TEST_F(Databases, RecreatingSurvivesTheRaceWithDeletion200Times) {
  const int databases = std::getenv("COUCHDB_AGENT_LONG") != nullptr ? 1 : 40;
  const auto client = Direct();
  std::vector<std::jthread> threads(databases);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&, db = couch_.Create("q=2")] {
      db.SetMembers({"ann"});
      for (int i = 0; i < 200 / databases && !HasFailure(); ++i) {
        EXPECT_NO_THROW(ExpectRecreated(*client, db));
      }
    });
  }
}

TEST_F(Databases, IdsComeInByteOrderPastAnyRunOfDesignDocuments) {
  const Database db = couch_.Create("q=4");
  const std::vector<std::string> ids = {"\"q\"&x=1",
                                        "A",
                                        std::string("A\0", 2),
                                        "Z",
                                        "a",
                                        "a b+c",
                                        "b" + std::string(9000, '/'),
                                        "é",
                                        "\xEF\xBF\xBF",
                                        "😀"};
  for (const std::string& id : ids) db.PutAll({{id, Json::object()}});
  for (int i = 0; i < 5; ++i) db.Put("_design/" + std::to_string(i), Json::object());
  db.Put("deleted", Json::object());
  db.Delete("deleted");
  for (const int limit : {1, 2, 3, 100}) EXPECT_EQ(EveryId(*Direct(), db, limit), ids) << limit;
}

// As CouchDB 3.5 does with a `query_limit`.
TEST_F(Databases, AShortPageOrARefusedLimitIsNotTheEnd) {
  const Database db = couch_.Create();
  db.PutAll({{"a", Json::object()}, {"b", Json::object()}, {"c", Json::object()}});
  proxy_.Inject("_all_docs", Fault::Answer(200, R"({"rows":[)"));
  proxy_.Inject("_all_docs", Fault::Answer(200, R"({"rows":[],"error":"timeout"})"));
  proxy_.SetScript([](const test::ProxiedRequest& request) -> Fault {
    if (request.Matches("limit=1000")) return Fault::Answer(400);
    return {.rewrite_request = [](test::ProxiedRequest& sent) {
      sent.target = std::regex_replace(sent.target, std::regex("limit=\\d+"), "limit=1");
    }};
  });
  EXPECT_THAT(EveryId(*Proxied(), db, 1000), ElementsAre("a", "b", "c"));
}

}  // namespace
}  // namespace couchdb_agent::couch
