#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/agent/agent.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {

// The real agent, writing to one database through a fault proxy.
class Scene : public testing::Test {
 protected:
  void SetUp() override { Configure(); }

  // The arguments are those of Agent::Configure.
  void Configure(std::string_view more = {}, std::string_view more_entity = {}) {
    ASSERT_OK(agent_.Configure(proxy_.credentials(), db_.name(), more, more_entity));
  }

  v1::WriteBatchRequest Batch(const std::vector<v1::Change>& changes,
                              std::string_view more = {}) const {
    return BatchOf(db_.name(), changes, more);
  }

  v1::WriteBatchResponse Write(const std::vector<v1::Change>& changes,
                               std::string_view more = {}) const {
    return agent_.Write(Batch(changes, more));
  }

  // Returns once the agent has taken in all that was sent on `stream`, and has had time to act on
  // it: a marker sent last has reached CouchDB. The marker stays there.
  void SendMarker(WriteStream& stream, const std::string& id) const {
    ASSERT_TRUE(stream.Send(Batch({Upsert(Row(id, 0))})));
    ASSERT_TRUE(WaitUntil([&] { return !db_.Get(id).is_null(); }));
  }

  static std::string Row(std::string_view id, int n) { return RowJson(id, n).dump(); }
  static Json RowJson(std::string_view id, int n) { return {{"id", id}, {"n", n}}; }

  // Upserts of `count` rows with about `bytes` each.
  static std::vector<v1::Change> Rows(int count, size_t bytes = 0) {
    std::vector<v1::Change> rows;
    rows.reserve(count);
    for (int i = 0; i < count; ++i) {
      rows.push_back(
          Upsert(fmt::format(R"({{"id":"row{}","text":"{:x<{}}"}})", i, "x", bytes + 1)));
    }
    return rows;
  }

  Database db_ = CouchDb::Shared().Create();
  FaultProxy proxy_{CouchDb::Shared().port()};
  Agent agent_;
};

// These take a WriteBatchResponse.
MATCHER(IsAcknowledged, "") {
  *result_listener << arg.ShortDebugString();
  return !arg.has_error() && arg.refused().empty();
}

MATCHER_P(FailedWith, code, "failed with " + v1::ErrorCode_Name(code)) {
  *result_listener << arg.ShortDebugString();
  return arg.error().code() == code;
}

MATCHER_P3(RefusesOnly, index, code, reason, "") {
  *result_listener << arg.ShortDebugString();
  return !arg.has_error() && arg.refused_size() == 1 && arg.refused(0).index() == index &&
         arg.refused(0).code() == code && arg.refused(0).reason().find(reason) != std::string::npos;
}

}  // namespace couchdb_agent::test
