#include "service/feed/feed.h"

#include <fmt/format.h>

#include <ctime>
#include <future>
#include <set>

#include "proto/support/settings.h"
#include "service/couch/connect.h"
#include "service/feed/page.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::feed {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;
using Responses = std::vector<v1::ReadChangesResponse>;

std::vector<std::string> IdsOf(const Responses& responses) {
  std::vector<std::string> ids;
  for (const auto& response : responses) {
    for (const auto& change : response.changes()) ids.push_back(change.id());
  }
  return ids;
}

std::future<Feed::Result> Ask(Feed& feed) {
  const auto result = std::make_shared<std::promise<Feed::Result>>();
  feed.Next([result](Feed::Result next) { result->set_value(std::move(next)); });
  return result->get_future();
}

// The ids of the next response that is no heartbeat.
std::vector<std::string> AwaitIds(Feed& feed) {
  std::vector<std::string> ids;
  EXPECT_TRUE(test::WaitUntil([&] {
    ids = IdsOf({Ask(feed).get().value().value()});
    return !ids.empty();
  }));
  return ids;
}

class FeedTest : public ::testing::Test {
 protected:
  ~FeedTest() override {
    transport_->Shutdown();
    cpu_.WaitUntilIdle();
  }

  absl::StatusOr<std::shared_ptr<Feed>> Open(const std::string& request) {
    couch::ConnectionOptions options{.host = proxy_.credentials(),
                                     .metrics = metrics_.Pipeline("p")};
    options.host.set_additional_hosts(additional_hosts_);
    RETURN_IF_ERROR(ResolveSettings(options.host));
    RETURN_IF_ERROR(ResolveSettings(options.custom));
    RETURN_IF_ERROR(ResolveSettings(options.settings));
    ASSIGN_OR_RETURN(auto client, couch::Connect(transport_, options));
    return Feed::Open({client, db_.name()}, test::FromText<v1::ReadChangesRequest>(request));
  }

  absl::StatusOr<Responses> ReadAll(const std::string& request = "") {
    ASSIGN_OR_RETURN(const auto feed, Open(request));
    Responses all;
    while (true) {
      ASSIGN_OR_RETURN(auto next, Ask(*feed).get());
      if (!next) return all;
      all.push_back(*std::move(next));
    }
  }

  void Fill(int count, size_t bytes = 1) {
    test::Documents documents;
    for (int i = 0; i < count; ++i) documents[std::to_string(i)] = {{"t", std::string(bytes, 'x')}};
    db_.PutAll(documents);
  }

  void Recreate() {
    // CouchDB tells two creations apart by their second.
    const int64_t created = std::stoll(db_.Info()["instance_start_time"].get<std::string>());
    ASSERT_TRUE(test::WaitUntil([&] { return std::time(nullptr) > created; }));
    db_.Drop();
    db_.Create();
    db_.Put("new", {{"n", 1}});
  }

  test::Database db_ = test::CouchDb::Shared().Create("q=4");
  test::FaultProxy proxy_{test::CouchDb::Shared().port()};
  std::string additional_hosts_;
  metrics::Metrics metrics_{0};
  base::ThreadPool cpu_{2};
  std::shared_ptr<couch::Transport> transport_ = couch::StartTransport(cpu_);
};

TEST_F(FeedTest, CarriesBodiesAsTheServerSentThemAndDeletes) {
  ASSERT_TRUE(db_.Request("PUT", "/a%22%C3%A9", R"({"n":123456789012345678901234567890})").ok());
  db_.Put("gone", {{"n", 1}});
  db_.Delete("gone");
  ASSERT_OK_AND_ASSIGN(const Responses all, ReadAll());
  ASSERT_THAT(IdsOf(all), UnorderedElementsAre("a\"é", "gone"));
  for (const v1::DocumentChange& change : all.front().changes()) {
    EXPECT_EQ(change.deleted(), change.id() == "gone");
    EXPECT_EQ(test::Json::parse(change.document())["_rev"], change.rev());
    EXPECT_THAT(
        change.document(),
        HasSubstr(change.deleted() ? R"("_deleted":true)" : ":123456789012345678901234567890}"));
  }
}

TEST_F(FeedTest, MissesNothingWhenResumedFromAnyChangeOrResponse) {
  Fill(30);
  ASSERT_OK_AND_ASSIGN(const Responses all, ReadAll("max_batch_size: 7"));
  std::vector<std::string> rest = IdsOf(all);
  ASSERT_EQ(rest.size(), 30);
  const auto expect_rest_after = [&](const std::string& seq) {
    ASSERT_OK_AND_ASSIGN(const Responses again, ReadAll(fmt::format("since: '{}'", seq)));
    const std::vector<std::string> ids = IdsOf(again);
    for (const std::string& id : rest) EXPECT_THAT(ids, ::testing::Contains(id));
    EXPECT_LT(ids.size(), rest.size() + 8);
  };
  for (const auto& response : all) {
    EXPECT_LE(response.changes_size(), 7);
    for (const auto& change : response.changes()) {
      rest.erase(rest.begin());
      expect_rest_after(change.seq());
    }
    expect_rest_after(response.last_seq());
    EXPECT_EQ(response.pending(), rest.size());
  }
}

TEST_F(FeedTest, SendsDesignDocumentsOnlyOnRequestAndOnlyWhatTheSelectorMatches) {
  db_.PutAll({{"a", {{"n", 1}}}, {"b", {{"n", 2}}}, {"_design/d", {{"n", 3}}}});
  EXPECT_THAT(IdsOf(ReadAll().value()), UnorderedElementsAre("a", "b"));
  EXPECT_THAT(IdsOf(ReadAll("include_design_documents: true").value()),
              UnorderedElementsAre("a", "b", "_design/d"));
  EXPECT_THAT(IdsOf(ReadAll(R"(selector: '{"n":2}')").value()), ElementsAre("b"));
}

TEST_F(FeedTest, RefusesAWrongRequest) {
  constexpr auto kInvalid = v1::ERROR_CODE_INVALID_CONFIGURATION;
  EXPECT_THAT(ReadAll(R"(selector: '{},"x":{}')"), test::FailsWith(kInvalid, "selector"));
  EXPECT_THAT(ReadAll("max_batch_size: -1"), test::FailsWith(kInvalid, "maxBatchSize"));
  EXPECT_THAT(ReadAll("since: 'yesterday'"), test::FailsWith(v1::ERROR_CODE_REQUEST_REJECTED));
  db_.Drop();
  EXPECT_THAT(ReadAll(), test::FailsWith(v1::ERROR_CODE_DATABASE_NOT_FOUND, db_.name()));
}

TEST_F(FeedTest, SaysWhereNowIsThenSendsHeartbeatsAndLaterChanges) {
  db_.Put("before", {{"n", 1}});
  ASSERT_OK_AND_ASSIGN(const auto feed,
                       Open("since: 'now' follow: true heartbeat_milliseconds: 20"));
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK_AND_ASSIGN(const auto beat, Ask(*feed).get());
    EXPECT_THAT(beat.value().changes(), IsEmpty());
    EXPECT_TRUE(beat.value().last_seq().starts_with("1-"));
  }
  db_.Put("after", {{"n", 1}});
  EXPECT_THAT(AwaitIds(*feed), ElementsAre("after"));
}

TEST_F(FeedTest, KeepsAnsweringWhileOnlyDocumentsOutsideTheSelectorChange) {
  ASSERT_OK_AND_ASSIGN(const auto feed,
                       Open(R"(follow: true selector: '{"n":2}' heartbeat_milliseconds: 60000)"));
  ASSERT_OK(Ask(*feed).get());
  auto next = Ask(*feed);
  db_.Put("other", {{"n", 1}});
  ASSERT_EQ(next.wait_for(std::chrono::seconds(50)), std::future_status::ready);
  EXPECT_TRUE(next.get().value().value().last_seq().starts_with("1-"));
  db_.Put("match", {{"n", 2}});
  EXPECT_THAT(AwaitIds(*feed), ElementsAre("match"));
}

TEST_F(FeedTest, CancelEndsALongPoll) {
  ASSERT_OK_AND_ASSIGN(const auto feed, Open("follow: true heartbeat_milliseconds: 60000"));
  ASSERT_OK(Ask(*feed).get());
  auto waiting = Ask(*feed);
  ASSERT_TRUE(test::WaitUntil([&] { return proxy_.Count("longpoll") == 1; }));
  feed->Cancel();
  ASSERT_EQ(waiting.wait_for(std::chrono::seconds(0)), std::future_status::ready);
  EXPECT_THAT(waiting.get(), test::FailsWith(v1::ERROR_CODE_CANCELLED));
  EXPECT_TRUE(test::WaitUntil([&] { return proxy_.in_flight() == 0; }, std::chrono::seconds(50)));
}

TEST_F(FeedTest, ReadsOnePageAheadOfItsCallerAndNoMore) {
  Fill(3500);
  ASSERT_OK_AND_ASSIGN(const auto feed, Open("max_batch_size: 10"));
  ASSERT_OK(Ask(*feed).get());
  ASSERT_TRUE(test::WaitUntil([&] { return proxy_.Count("_changes") == 2; }));
  EXPECT_FALSE(
      test::WaitUntil([&] { return proxy_.Count("_changes") > 2; }, std::chrono::seconds(1)));
}

TEST_F(FeedTest, ShrinksItsPagesForLargeDocuments) {
  Fill(18, 1 << 20);
  ASSERT_OK_AND_ASSIGN(const Responses all, ReadAll());
  const std::vector<std::string> ids = IdsOf(all);
  EXPECT_EQ(ids.size(), 18);
  EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), 18);
  for (const auto& response : all) EXPECT_LE(response.ByteSizeLong(), kResponseBytes + 4096);
}

TEST_F(FeedTest, NamesADocumentThatNoMessageCanHold) {
  db_.Put("huge", {{"n", 1}});
  proxy_.Inject("include_docs", test::Fault::Rewrite([](test::HttpReply& reply) {
                  reply.body.append(17 << 20, ' ');
                }),
                test::FaultProxy::kAlways);
  EXPECT_THAT(ReadAll(), test::FailsWith(v1::ERROR_CODE_TOO_LARGE, "huge"));
}

TEST_F(FeedTest, AsksAgainAfterACutReplyAndFailsOverToAnotherNode) {
  Fill(20);
  proxy_.Inject("_changes", test::Fault::CutReply());
  proxy_.Inject("_changes", test::Fault::Rewrite([](test::HttpReply& reply) {
                  reply.body.resize(reply.body.find("\n]"));
                }));
  EXPECT_EQ(IdsOf(ReadAll().value()).size(), 20);
  EXPECT_EQ(proxy_.Count("_changes"), 3);

  additional_hosts_ = fmt::format("127.0.0.1:{}", test::CouchDb::Shared().port());
  ASSERT_OK_AND_ASSIGN(const auto feed, Open("since: 'now' follow: true"));
  ASSERT_OK(Ask(*feed).get());
  proxy_.Refuse();
  db_.Put("later", {{"n", 1}});
  EXPECT_THAT(AwaitIds(*feed), ElementsAre("later"));
}

TEST_F(FeedTest, TakesNoPartOfAReplyForTheWhole) {
  Fill(3);
  const std::string whole = db_.Request("GET", "/_changes?include_docs=true").body;
  for (size_t size = 0; size <= whole.rfind('}'); ++size) {
    for (const char* tail : {"", "HTTP/1.1 500 Error\r\n\r\n{\"error\":\"timeout\"}\n"}) {
      std::string cut = whole.substr(0, size) + tail;
      const absl::StatusOr<Page> page = ParsePage(cut, true);
      if (page.ok()) {
        // Only what follows the last sequence was lost.
        EXPECT_GT(size, whole.rfind("\",\"pending")) << cut;
      } else {
        EXPECT_TRUE(ToError(page.status()).retryable());
      }
    }
  }
}

TEST_F(FeedTest, NoticesADatabaseThatWasCreatedAgainBeforeOrDuringReading) {
  db_.Put("old", {{"n", 1}});
  const v1::ReadChangesResponse last = ReadAll().value().back();
  const std::string resume =
      fmt::format("since: '{}' instance: '{}'", last.last_seq(), last.instance());
  const test::Gate gate;
  proxy_.Inject("_changes", test::Fault::Hold(gate));
  ASSERT_OK_AND_ASSIGN(const auto feed, Open(resume));
  auto during = Ask(*feed);
  ASSERT_TRUE(gate.WaitForArrivals());
  Recreate();
  gate.Open();
  EXPECT_THAT(during.get(), test::FailsWith(v1::ERROR_CODE_DATABASE_RECREATED));
  EXPECT_THAT(ReadAll(resume), test::FailsWith(v1::ERROR_CODE_DATABASE_RECREATED));
}

}  // namespace
}  // namespace couchdb_agent::feed
