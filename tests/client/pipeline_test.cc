#include <vector>

#include "tests/client/fixture.h"

namespace couchdb_agent::test {
namespace {

using PipelineTest = LibraryTest;

TEST_F(PipelineTest, AnAgentOrAServerThatIsDownIsReportedWithoutRetries) {
  const couchsync::RetryOptions retry{.on_retry = [](const auto& why) { ADD_FAILURE() << why; }};
  proxy_.Refuse();
  EXPECT_THAT(Open(retry), FailsWith(v1::ERROR_CODE_SERVER_UNREACHABLE));
  agent_.Kill();
  EXPECT_THAT(Open(retry), FailsWith(v1::ERROR_CODE_AGENT_UNAVAILABLE, agent_.address()));
}

TEST_F(PipelineTest, AnEntityThatTheAgentRefusesIsNotKept) {
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  EXPECT_THAT(pipeline->AddEntity(FromText<v1::Entity>(
                  R"(name: "t" keys: "id" columns {name: "id"} columns {name: "_bit"})")),
              FailsWith(v1::ERROR_CODE_INVALID_CONFIGURATION, "_bit"));
  RestartAgent();
  EXPECT_OK(pipeline->Truncate(db_.name()));
  EXPECT_EQ(pipeline->Database("t"), "");
}

TEST_F(PipelineTest, AFeedGoesOnFromItsLastSequenceAfterTheAgentIsKilled) {
  db_.Put("first", Json::object());
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  v1::ReadChangesRequest request;
  request.set_entity(db_.name());
  request.set_follow(true);
  std::vector<std::string> ids;
  std::stop_source stop;
  const auto consume = [&](v1::ReadChangesResponse& response) {
    for (const auto& change : response.changes()) {
      ids.push_back(change.id());
      if (ids.size() > 1) {
        stop.request_stop();
      } else {
        RestartAgent();
        db_.Put("second", Json::object());
      }
    }
    return absl::OkStatus();
  };

  EXPECT_THAT(pipeline->ReadChanges(request, consume, stop.get_token()),
              FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_THAT(ids, testing::ElementsAre("first", "second"));
}

TEST_F(PipelineTest, AConsumersFailureIsReturnedAndNeverRetried) {
  db_.Put("a", Json::object());
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  const absl::Status failure = MakeError(v1::ERROR_CODE_SERVER_ERROR, "of another server");
  int calls = 0;
  const auto consume = [&](const std::string&) {
    ++calls;
    return absl::Status(failure);
  };
  EXPECT_EQ(pipeline->ListDocumentIds(db_.name(), consume), failure);
  EXPECT_EQ(calls, 1);
}

TEST_F(PipelineTest, AListingThatBreaksMidwayStartsOver) {
  db_.PutAll({{"B", Json::object()}, {"a", Json::object()}, {"é", Json::object()}});
  ASSERT_OK_AND_ASSIGN(const auto pipeline, Open());
  // A short page is not the end, so the agent asks for a second one.
  proxy_.Inject("_all_docs", Fault::Pass());
  proxy_.Inject("_all_docs", Fault::Answer(503));
  std::vector<std::string> ids;
  ASSERT_OK(pipeline->ListDocumentIds(db_.name(), [&](const std::string& id) {
    ids.push_back(id);
    return absl::OkStatus();
  }));
  EXPECT_THAT(ids, testing::UnorderedElementsAre("B", "a", "é", "B", "a", "é"));
  EXPECT_GT(proxy_.Count("_all_docs"), 2);
}

}  // namespace
}  // namespace couchdb_agent::test
