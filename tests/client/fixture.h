#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>

#include "client/lib/pipeline.h"
#include "fmt/format.h"
#include "tests/support/agent/agent.h"
#include "tests/support/couchdb.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {

// An agent's process, and a database behind a fault proxy.
class LibraryTest : public testing::Test {
 protected:
  explicit LibraryTest(AgentOptions options = {}) : agent_(std::move(options)) {}

  static v1::Entity EntityOf(const Database& db) {
    return FromText<v1::Entity>(fmt::format(R"(name: "{}" keys: "id")", db.name()));
  }

  // The agent reports each failure of CouchDB at once, which leaves the retrying to the library.
  v1::ConfigureRequest Configuration() const {
    v1::ConfigureRequest request;
    request.set_pipeline_id("library");
    *request.mutable_host_credentials() = proxy_.credentials();
    request.mutable_custom_host_credentials()->set_retry_timeout_milliseconds(0);
    *request.add_entities() = EntityOf(db_);
    return request;
  }

  absl::StatusOr<std::unique_ptr<couchsync::Pipeline>> Open(couchsync::RetryOptions retry = {}) {
    ASSIGN_OR_RETURN(auto agent, couchsync::Agent::Connect({.address = agent_.address()}));
    return couchsync::Pipeline::Open(std::move(agent), Configuration(), std::move(retry));
  }

  void RestartAgent() {
    agent_.Kill();
    agent_.Start();
  }

  Database db_ = CouchDb::Shared().Create();
  FaultProxy proxy_{CouchDb::Shared().port()};
  Agent agent_;
};

}  // namespace couchdb_agent::test
