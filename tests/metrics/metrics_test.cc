#include "service/metrics/metrics.h"

#include <gmock/gmock.h>

#include <string>
#include <thread>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace couchdb_agent::metrics {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

// The rest of each rendered line that starts with `prefix`.
std::vector<std::string> LinesAfter(const Metrics& metrics, const std::string& prefix) {
  const std::vector<std::string> lines = absl::StrSplit(metrics.Render(), '\n');
  std::vector<std::string> rests;
  for (const std::string& line : lines) {
    if (absl::StartsWith(line, prefix)) rests.push_back(line.substr(prefix.size()));
  }
  return rests;
}

class MetricsTest : public testing::Test {
 protected:
  // The value of the one series that starts with `name_and_labels`.
  double Value(const std::string& name_and_labels) {
    const auto rests = LinesAfter(metrics_, "couchdb_agent_" + name_and_labels);
    EXPECT_THAT(rests, SizeIs(1)) << name_and_labels;
    return rests.empty() ? -1 : std::stod(rests[0].substr(rests[0].rfind(' ')));
  }

  Metrics metrics_{4096};
  std::shared_ptr<PipelineMetrics> pipeline_ = metrics_.Pipeline("p");
};

TEST_F(MetricsTest, ABatchIsCountedByOutcomeReasonAndLatency) {
  v1::WriteBatchResponse result;
  result.set_written(5);
  result.set_deleted(4);
  result.set_unchanged(3);
  result.set_skipped(2);
  result.add_refused()->set_code(v1::REFUSAL_CODE_TOO_LARGE);
  result.add_refused()->set_code(static_cast<v1::RefusalCode>(999));
  pipeline_->Database("d").BatchFinished(result, absl::Milliseconds(250));
  result.Clear();
  result.mutable_error();
  pipeline_->Database("d").BatchFinished(result, absl::Seconds(1));

  EXPECT_EQ(Value(R"(documents_total{database="d",operation="write")"), 5);
  EXPECT_EQ(Value(R"(documents_total{database="d",operation="delete")"), 4);
  EXPECT_EQ(Value(R"(documents_total{database="d",operation="unchanged")"), 3);
  EXPECT_EQ(Value(R"(documents_total{database="d",operation="skip")"), 2);
  EXPECT_EQ(Value(R"(refusals_total{database="d",pipeline="p",reason="too_large")"), 1);
  EXPECT_EQ(Value(R"(refusals_total{database="d",pipeline="p",reason="rejected")"), 1);
  EXPECT_EQ(Value(R"(refusals_total{database="d",pipeline="p",reason="forbidden")"), 0);
  EXPECT_EQ(Value(R"(batches_total{database="d",pipeline="p",result="failed")"), 1);
  EXPECT_EQ(Value(R"(batches_total{database="d",pipeline="p",result="acknowledged")"), 1);
  EXPECT_EQ(Value("batch_duration_seconds_sum"), 1.25);
}

TEST_F(MetricsTest, EachEventReachesItsOwnSeries) {
  DatabaseMetrics& database = pipeline_->Database("d");
  database.BytesWritten(1);
  database.BytesDeleted(2);
  database.Conflicts(3);
  database.ConflictRetries(4);
  database.BelowQuorum(5);
  database.LookedUp(Lookup::kRemembered, 6);
  database.Truncated(7);
  database.ChangesRead(8, 9);
  pipeline_->RequestRetried();
  pipeline_->RequestRetried();
  pipeline_->FailedOver();

  EXPECT_EQ(Value(R"(document_bytes_total{database="d",operation="write")"), 1);
  EXPECT_EQ(Value(R"(document_bytes_total{database="d",operation="delete")"), 2);
  EXPECT_EQ(Value("conflicts_total"), 3);
  EXPECT_EQ(Value("conflict_retries_total"), 4);
  EXPECT_EQ(Value("below_quorum_total"), 5);
  EXPECT_EQ(Value(R"(lookups_total{database="d",pipeline="p",source="remembered")"), 6);
  EXPECT_EQ(Value(R"(documents_total{database="d",operation="truncate")"), 7);
  EXPECT_EQ(Value(R"(documents_total{database="d",operation="read")"), 8);
  EXPECT_EQ(Value(R"(document_bytes_total{database="d",operation="read")"), 9);
  EXPECT_EQ(Value("http_retries_total"), 2);
  EXPECT_EQ(Value("failovers_total"), 1);
  EXPECT_EQ(Value("budget_bytes"), 4096);
  EXPECT_EQ(Value("build_info"), 1);
}

TEST_F(MetricsTest, AThousandStatusesMakeFewSeries) {
  for (int status = 0; status < 1000; ++status) {
    pipeline_->RequestFinished("write", status, absl::Milliseconds(1));
  }
  EXPECT_THAT(LinesAfter(metrics_, "couchdb_agent_http_requests_total"), SizeIs(15));
  EXPECT_EQ(Value(R"(http_requests_total{pipeline="p",purpose="write",status="429")"), 1);
  EXPECT_EQ(Value(R"(http_requests_total{pipeline="p",purpose="write",status="5xx")"), 100);
  EXPECT_EQ(Value("http_request_duration_seconds_count"), 1000);
}

TEST_F(MetricsTest, DatabasesPastTheCapShareOneLabel) {
  for (size_t i = 0; i < kMaxLabelledDatabases + 50; ++i) {
    pipeline_->Database("d" + std::to_string(i)).Conflicts(1);
  }
  pipeline_->Database("d0").Conflicts(1);

  EXPECT_THAT(LinesAfter(metrics_, "couchdb_agent_conflicts_total"),
              SizeIs(kMaxLabelledDatabases + 1));
  EXPECT_EQ(Value(R"x(conflicts_total{database="(other)")x"), 50);
  EXPECT_EQ(Value(R"(conflicts_total{database="d0")"), 2);
}

TEST_F(MetricsTest, APipelineIdStaysText) {
  const auto odd = metrics_.Pipeline("a\"} 1\nb\\");
  EXPECT_THAT(LinesAfter(metrics_, "couchdb_agent_failovers_total"),
              Contains(R"({pipeline="a\"} 1\nb\\"} 0)"));
}

TEST_F(MetricsTest, PipelinesShareOneFamilyHeader) {
  const auto second = metrics_.Pipeline("q");
  EXPECT_THAT(LinesAfter(metrics_, "# TYPE couchdb_agent_failovers_total"),
              ElementsAre(" counter"));
  EXPECT_THAT(LinesAfter(metrics_, "couchdb_agent_failovers_total"),
              UnorderedElementsAre(R"({pipeline="p"} 0)", R"({pipeline="q"} 0)"));
}

TEST_F(MetricsTest, SeriesGoWithTheirLastOwner) {
  EXPECT_EQ(metrics_.Pipeline("p"), pipeline_);
  pipeline_->FailedOver();
  pipeline_.reset();
  EXPECT_THAT(LinesAfter(metrics_, "couchdb_agent_failovers_total"), IsEmpty());
  pipeline_ = metrics_.Pipeline("p");
  EXPECT_EQ(Value("failovers_total"), 0);
}

TEST_F(MetricsTest, TheBacklogIsReadAtEachScrape) {
  Backlog backlog{.queued_bytes = 7, .oldest_batch_age = absl::Milliseconds(1500)};
  pipeline_->WatchBacklog([&] { return backlog; });
  EXPECT_EQ(Value("oldest_batch_age_seconds"), 1.5);
  backlog.queued_bytes = 8;
  EXPECT_EQ(Value("queued_bytes"), 8);
  pipeline_->WatchBacklog(nullptr);
  EXPECT_EQ(Value("queued_bytes"), 0);
}

TEST_F(MetricsTest, NoCountIsLostWhileOthersScrapeAndPipelinesComeAndGo) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([this] {
      for (int i = 0; i < 500; ++i) {
        metrics_.Pipeline("p")->Database("d").Conflicts(1);
        metrics_.Pipeline("brief")->RequestFinished("write", 201, absl::ZeroDuration());
        if (i % 50 == 0) metrics_.Render();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Value("conflicts_total"), 2000);
}

}  // namespace
}  // namespace couchdb_agent::metrics
