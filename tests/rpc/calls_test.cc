#include "service/rpc/agent.h"
#include "tests/rpc/helpers.h"

namespace couchdb_agent::test {
namespace {

class CallsTest : public ConfiguredAgentTest {
 protected:
  template <typename Request>
  Request About(std::string_view more = {}) const {
    auto request = FromText<Request>(more);
    request.set_entity(db.name());
    return request;
  }
};

TEST_F(CallsTest, EveryMethodOfTheProtocolIsServed) {
  for (int i = 0; i < ProtocolService().method_count(); ++i) {
    const auto* method = ProtocolService().method(i);
    EXPECT_THAT(CallWithBytes(agent, method->name(), {"\xff"}),
                FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, method->input_type()->name()));
  }
}

TEST_F(CallsTest, TheServerAndItsDatabasesAreDescribed) {
  ASSERT_OK_AND_ASSIGN(const auto server, agent.Call(&Stub::TestConnection, {}));
  EXPECT_EQ(server.user(), kAdminUser);
  ASSERT_THAT(server.databases(), SizeIs(1));
  EXPECT_TRUE(server.databases(0).exists());
  ASSERT_OK_AND_ASSIGN(const auto list, agent.Call(&Stub::ListDatabases, {}));
  EXPECT_THAT(list.databases(), testing::Contains(db.name()));
  ASSERT_OK_AND_ASSIGN(const auto types, agent.Call(&Stub::ListTypes, {}));
  EXPECT_THAT(types.types(), Not(IsEmpty()));
}

TEST_F(CallsTest, TheCreateStatementRunsOnlyWhenAsked) {
  db = CouchDb::Shared().Unique();
  ASSERT_OK(agent.Configure(proxy.credentials(), db.name(), "configuration {shards: 2}"));
  ASSERT_OK_AND_ASSIGN(auto reply,
                       agent.Call(&Stub::CreateDatabase, About<v1::CreateDatabaseRequest>()));
  EXPECT_THAT(reply.statement(), HasSubstr(db.name() + "?q=2"));
  EXPECT_FALSE(db.Exists());
  ASSERT_OK_AND_ASSIGN(
      reply, agent.Call(&Stub::CreateDatabase, About<v1::CreateDatabaseRequest>("execute: true")));
  EXPECT_TRUE(reply.created());
  EXPECT_EQ(db.Info()["cluster"]["q"], 2);
}

TEST_F(CallsTest, APreviewShowsOrComparesAndWritesNothing) {
  db.PutAll({{"same", {{"id", "same"}, {"pad", ""}}}, {"other", {{"id", "other"}}}});
  v1::PreviewBatchRequest request;
  *request.mutable_batch() = Batch({Keyed("_bad"), Keyed("same"), Keyed("other"), Keyed("new")});
  ASSERT_OK_AND_ASSIGN(auto preview, agent.Call(&Stub::PreviewBatch, request));
  EXPECT_EQ(preview.database(), db.name());
  EXPECT_THAT(preview.refused(), SizeIs(1));
  ASSERT_THAT(preview.rows(), SizeIs(3));
  EXPECT_EQ(Json::parse(preview.rows(2).document()),
            Json({{"_id", "new"}, {"id", "new"}, {"pad", ""}}));

  request.set_compare(true);
  ASSERT_OK_AND_ASSIGN(preview, agent.Call(&Stub::PreviewBatch, request));
  EXPECT_THAT(preview.rows(),
              ElementsAre(EqualsProto("index: 1 id: 'same' comparison: COMPARISON_EQUAL"),
                          EqualsProto("index: 2 id: 'other' comparison: COMPARISON_DIFFERENT"),
                          EqualsProto("index: 3 id: 'new' comparison: COMPARISON_MISSING")));
  EXPECT_EQ(proxy.Count("_bulk_docs"), 0);
}

TEST_F(CallsTest, IdsAndChangesAreStreamedToTheirEnd) {
  Documents documents;
  for (int i = 0; i < 5500; ++i) documents[std::to_string(i)] = Json::object();
  db.PutAll(documents);

  grpc::ClientContext listing;
  const auto pages = agent.stub().ListDocumentIds(&listing, About<v1::ListDocumentIdsRequest>());
  std::vector<std::string> ids;
  for (v1::ListDocumentIdsResponse page; pages->Read(&page);) {
    ids.insert(ids.end(), page.ids().begin(), page.ids().end());
  }
  EXPECT_OK(CallStatus(pages->Finish(), listing));
  EXPECT_EQ(ids, db.Ids());

  grpc::ClientContext reading;
  const auto feed = agent.stub().ReadChanges(&reading, About<v1::ReadChangesRequest>());
  size_t changes = 0;
  for (v1::ReadChangesResponse response; feed->Read(&response);) changes += response.changes_size();
  EXPECT_OK(CallStatus(feed->Finish(), reading));
  EXPECT_EQ(changes, documents.size());
}

TEST_F(CallsTest, AFeedOfAMissingDatabaseSaysSo) {
  db.Drop();
  grpc::ClientContext context;
  const auto feed = agent.stub().ReadChanges(&context, About<v1::ReadChangesRequest>());
  EXPECT_THAT(CallStatus(feed->Finish(), context), FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND));
}

TEST(LoadedMergerTest, ACallerPicksItByTheNameThatTheOperatorGaveIt) {
  const Database db = CouchDb::Shared().Create();
  db.Put("a", {{"locked", true}});
  const Agent agent({.config = Json({{"mergers", {{"keep", EXAMPLE_MERGER}}}}).dump()});
  ASSERT_OK(agent.Configure(CouchDb::Shared().credentials(), db.name(), "",
                            "configuration {merger: 'keep' merger_argument: 'locked'}"));
  EXPECT_THAT(agent.Write(BatchOf(db.name(), {Keyed("a"), Keyed("b")})),
              EqualsProto("written: 1 skipped: 1"));
}

TEST(EmbeddedAgentTest, ItWritesWithoutAPortAndStopsWithCallsOpen) {
  const Database db = CouchDb::Shared().Create();
  FaultProxy proxy(CouchDb::Shared().port());
  ASSERT_OK_AND_ASSIGN(auto agent, rpc::Agent::Embed());
  const auto stub = v1::AgentService::NewStub(agent->InProcessChannel());
  auto request = FromText<v1::ConfigureRequest>("entities {name: '" + db.name() + "' keys: 'id'}");
  *request.mutable_host_credentials() = proxy.credentials();
  grpc::ClientContext context;
  v1::ConfigureResponse response;
  ASSERT_OK(CallStatus(stub->Configure(&context, request, &response), context));

  WriteStream stream(*stub);
  stream.Send(BatchOf(db.name(), {Keyed("a")}));
  EXPECT_THAT(stream.Read(), testing::Optional(EqualsProto("written: 1")));
  const Gate gate;
  proxy.Inject("_bulk_docs", Fault::Hold(gate));
  stream.Send(BatchOf(db.name(), {Keyed("b")}));
  ASSERT_TRUE(gate.WaitForArrivals());
  std::jthread stop([&] { agent.reset(); });
  EXPECT_EQ(stream.Read(), std::nullopt);
  stream.Finish();
  // The channel may close before the agent's own error is through.
  EXPECT_EQ(stream.status().code(), absl::StatusCode::kUnavailable);
}

}  // namespace
}  // namespace couchdb_agent::test
