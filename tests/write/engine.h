#pragma once

#include <gtest/gtest.h>

#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "proto/support/settings.h"
#include "service/couch/connect.h"
#include "service/write/writer.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::write {

using mapping::Action;
using test::Json;

inline mapping::Change ChangeOf(Action action, std::string id, const Json& body = nullptr) {
  return {.action = action, .id = std::move(id), .body = body.is_null() ? "" : body.dump()};
}

// The same change for each of `count` ids, numbered from `first`.
inline std::vector<mapping::Change> Numbered(Action action, int count, const Json& body,
                                             int first = 0) {
  std::vector<mapping::Change> changes;
  changes.reserve(count);
  for (int i = 0; i < count; ++i)
    changes.push_back(ChangeOf(action, std::to_string(first + i), body));
  return changes;
}

// A stream, and the results that it has been given.
class Caller {
 public:
  Caller(Writer& writer, std::string database, std::string writer_id = "")
      : database_(std::move(database)),
        stream_(writer.OpenStream(Roster::NextNumber(), std::move(writer_id),
                                  [seen = seen_](v1::WriteBatchResponse result) {
                                    const std::lock_guard lock(seen->mutex);
                                    seen->results.push_back(std::move(result));
                                  })) {}

  Stream& stream() { return *stream_; }

  void Send(std::vector<mapping::Change> changes, BatchOptions options = {}) {
    for (size_t i = 0; i < changes.size(); ++i) changes[i].row = static_cast<int32_t>(i);
    stream_->Write({.entity = "entity",
                    .database = database_,
                    .checkpoint = std::to_string(sent_++),
                    .options = std::move(options),
                    .rows = {std::move(changes)}});
  }

  std::vector<v1::WriteBatchResponse> results() const {
    const std::lock_guard lock(seen_->mutex);
    return seen_->results;
  }

  // Waits until every batch has its result or one has failed, and returns the last.
  v1::WriteBatchResponse Finish() const {
    EXPECT_TRUE(test::WaitUntil([&] {
      const auto all = results();
      return all.size() >= sent_ || (!all.empty() && all.back().has_error());
    }));
    return results().at(results().size() - 1);
  }

  v1::WriteBatchResponse Write(std::vector<mapping::Change> changes, BatchOptions options = {}) {
    Send(std::move(changes), std::move(options));
    return Finish();
  }

 private:
  struct Seen {
    std::mutex mutex;
    std::vector<v1::WriteBatchResponse> results;
  };

  const std::string database_;
  size_t sent_ = 0;
  const std::shared_ptr<Seen> seen_ = std::make_shared<Seen>();
  const std::shared_ptr<Stream> stream_;
};

// The write engine, a fault proxy and a database of a real CouchDB.
class EngineTest : public testing::Test {
 protected:
  EngineTest() { Start(""); }

  ~EngineTest() override {
    EXPECT_TRUE(test::WaitUntil([&] { return budget_.used() == 0; }));
    transport_->Shutdown();
    blocking_.WaitUntilIdle();
    cpu_.WaitUntilIdle();
  }

  // Replaces the writer with one that remembers nothing. `settings` is in text format.
  void Start(const std::string& settings) {
    couch::ConnectionOptions options{.host = proxy_.credentials(),
                                     .settings = test::FromText<v1::Settings>(settings),
                                     .metrics = metrics_.Pipeline("test")};
    ASSERT_OK(ResolveSettings(options.host));
    ASSERT_OK(ResolveSettings(options.custom));
    ASSERT_OK(ResolveSettings(options.settings));
    ASSERT_OK_AND_ASSIGN(auto client, couch::Connect(transport_, options));
    writer_.reset();
    writer_ = Writer::Create({cpu_, blocking_, budget_, memory_}, options.metrics,
                             {client, options.settings});
  }

  Caller Open(std::string writer_id = "") { return {*writer_, db_.name(), std::move(writer_id)}; }

  std::future<absl::StatusOr<v1::TruncateResponse>> StartTruncate(bool abandoned = false) {
    const auto done = std::make_shared<std::promise<absl::StatusOr<v1::TruncateResponse>>>();
    auto result = done->get_future();
    writer_->Truncate(
        db_.name(), [=] { return abandoned; },
        [done](auto response) { done->set_value(std::move(response)); });
    return result;
  }

  const test::Database db_ = test::CouchDb::Shared().Create("q=2");
  test::FaultProxy proxy_{test::CouchDb::Shared().port()};
  metrics::Metrics metrics_{1 << 26};
  Budget budget_{1 << 26};
  Memory memory_{1 << 20};
  base::ThreadPool cpu_{2};
  base::ThreadPool blocking_{8};
  std::shared_ptr<couch::Transport> transport_ = couch::StartTransport(cpu_);
  std::shared_ptr<Writer> writer_;
};

}  // namespace couchdb_agent::write
