#include <set>

#include "tests/spec/fixture.h"

namespace couchdb_agent::test {
namespace {

using Settings = Spec;
using ::testing::Le;

TEST_F(Settings, HaveTheirDocumentedDefaults) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, agent_.Configure(server_, db_.name()));
  EXPECT_THAT(pipeline.configuration(),
              EqualsProto("create_database_if_missing: true shards: 8 replicas: 0 "
                          "write_batch_size: 1000 write_max_bytes: 8388608 write_concurrency: 8 "
                          "compress_requests: true conflict_retries: 5 "
                          "truncate_strategy: DELETE_DOCUMENTS"));
}

TEST_F(Settings, OutOfRangeAreRefusedByName) {
  for (const auto& [request, name] : std::vector<std::pair<std::string, std::string>>{
           {"configuration { shards: -1 }", "shards"},
           {"configuration { replicas: 17 }", "replicas"},
           {"configuration { write_batch_size: 0 }", "writeBatchSize"},
           {"configuration { write_max_bytes: 0 }", "writeMaxBytes"},
           {"configuration { write_concurrency: 257 }", "writeConcurrency"},
           {"configuration { conflict_retries: -1 }", "conflictRetries"},
           {"configuration { truncate_strategy: 4 }", "truncateStrategy"},
           {"host_credentials { port: 0 }", "port"},
           {"custom_host_credentials { connect_timeout_milliseconds: 0 }", "connectTimeout"},
           {"custom_host_credentials { request_timeout_milliseconds: -5 }", "requestTimeout"}}) {
    EXPECT_THAT(TryConfigure(request), FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, name));
  }
  EXPECT_THAT(TryConfigure("", "configuration { insert_conflict_strategy: 4 }"),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "insertConflictStrategy"));
}

TEST_F(Settings, ThatWereRefusedLeaveThePipelineAsItWas) {
  Prepare("configuration { write_batch_size: 2 }");
  ASSERT_FALSE(TryConfigure("configuration { write_batch_size: 9 shards: -1 }").ok());
  EXPECT_EQ(Apply(Numbered(Insert, 1, 4)), "written 4");
  EXPECT_THAT(RequestSizes(), ElementsAre(2, 2));
}

TEST_F(Settings, WriteBatchSizeBoundsTheDocumentsOfARequest) {
  Prepare("configuration { write_batch_size: 10 }");
  EXPECT_EQ(Apply(Numbered(Insert, 1, 25)), "written 25");
  EXPECT_THAT(RequestSizes(), AllOf(::testing::SizeIs(3), Each(Le(10))));
}

TEST_F(Settings, WriteMaxBytesBoundsARequestAndALargerDocumentGoesAlone) {
  Prepare("configuration { write_max_bytes: 1000 }");
  // Updates, so that the requests carry revisions too.
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 60)), "written 60");
  std::vector<v1::Change> changes = Numbered(Upsert, 1, 60, R"("v":2)");
  changes[30] = Upsert(Json{{"id", 31}, {"text", std::string(3000, 'x')}}.dump());
  EXPECT_EQ(Apply(changes), "written 60");
  for (const ProxiedRequest& request : proxy_.Requests("_bulk_docs")) {
    EXPECT_TRUE(request.body.size() <= 1000 || request.json()["docs"].size() == 1) << request.body;
  }
  EXPECT_LT(proxy_.Count("_bulk_docs"), 20);
}

TEST_F(Settings, WriteConcurrencyBoundsTheRequestsInFlight) {
  Prepare("configuration { write_batch_size: 1 write_concurrency: 3 }");
  const Gate gate;
  proxy_.Inject("_bulk_docs", Fault::Hold(gate), FaultProxy::kAlways);
  WriteStream stream(agent_.stub());
  stream.Send(BatchOf(db_.name(), Numbered(Insert, 1, 12)));
  ASSERT_TRUE(gate.WaitForArrivals(3));
  gate.Open();
  EXPECT_EQ(stream.Finish().at(0).written(), 12);
  // A connection carries one request at a time.
  std::set<int> connections;
  for (const auto& request : proxy_.Requests("_bulk_docs")) connections.insert(request.connection);
  EXPECT_EQ(connections.size(), 3U);
}

TEST_F(Settings, CompressRequestsDecidesWhetherBodiesAreGzipped) {
  Prepare();
  EXPECT_EQ(Apply(Numbered(Insert, 0, 200)), "written 200");
  Prepare("configuration { compress_requests: false }");
  EXPECT_EQ(Apply(Numbered(Insert, 200, 200)), "written 200");
  const std::vector<ProxiedRequest> requests = proxy_.Requests("_bulk_docs");
  EXPECT_EQ(requests.front().headers.at("content-encoding"), "gzip");
  EXPECT_LT(requests.front().wire_bytes, requests.front().body.size());
  EXPECT_FALSE(requests.back().headers.contains("content-encoding"));
}

class ConflictRetries : public Spec {
 protected:
  // Another writer changes the document just before each of the agent's next writes.
  void Interfere(int times) {
    db_.Put("1", {{"other", 0}});
    const auto change = [this](ProxiedRequest&) { db_.Put("1", {{"other", ++edits_}}); };
    proxy_.Inject("_bulk_docs", {.rewrite_request = change}, times);
  }

  std::atomic<int> edits_ = 0;
};

TEST_F(ConflictRetries, OutlastAWriterThatStops) {
  Prepare("configuration { conflict_retries: 2 }");
  Interfere(2);
  EXPECT_EQ(Apply({Merge(R"({"id":1})")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1,"other":2})"_json);
  Interfere(2);
  EXPECT_EQ(Apply({Upsert(R"({"id":1})")}), "written 1");
  EXPECT_EQ(db_.Body("1"), R"({"id":1})"_json);
  Interfere(2);
  EXPECT_EQ(Apply({Delete(R"({"id":1})")}), "deleted 1");
  EXPECT_THAT(db_.Ids(), IsEmpty());
}

TEST_F(ConflictRetries, RunOutWithAnErrorThatNamesTheDocument) {
  Prepare("configuration { conflict_retries: 2 }");
  Interfere(FaultProxy::kAlways);
  const v1::Error error = Write({Upsert(R"({"id":1})")}).error();
  EXPECT_EQ(error.title(), "Document Conflict");
  EXPECT_THAT(error.detail(), HasSubstr("still changing"));
  EXPECT_THAT(error.remedy(), HasSubstr("conflictRetries"));
  EXPECT_THAT(error.ids(), ElementsAre("1"));
  // A write from a cheap guess at the revision, one after a real read, and the two retries.
  EXPECT_EQ(edits_, 4);
}

TEST_F(ConflictRetries, AreNotSpentOnTheAgentsOwnGuesses) {
  Prepare("configuration { conflict_retries: 0 }");
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 1), "snapshot: true"), "written 1");
  db_.Put("1", {{"other", 1}});
  db_.Put("2", {{"other", 1}});
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 2, R"("v":2)"), "snapshot: true"), "written 2");
  db_.Put("1", {{"other", 2}});
  EXPECT_EQ(Apply(Numbered(Upsert, 1, 1, R"("v":3)")), "written 1");
}

}  // namespace
}  // namespace couchdb_agent::test
