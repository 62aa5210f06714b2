#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/agent/agent.h"
#include "tests/support/fault_proxy.h"
#include "tests/support/matchers.h"

namespace couchdb_agent::test {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::UnorderedElementsAre;
using Stub = v1::AgentService::Stub;

// An agent of its own, which reaches the shared CouchDB through a recording proxy, and one entity
// whose database does not exist yet. Strings named `more...` are in text format.
class Spec : public ::testing::Test {
 protected:
  explicit Spec(AgentOptions options = {}) : agent_(std::move(options)) {}

  // Configures the entity, keyed by `id` unless `more_entity` says otherwise.
  absl::Status TryConfigure(std::string_view more = {}, std::string_view more_entity = {}) const;

  // Creates the database and configures the entity. Throws if either fails.
  void Prepare(std::string_view more = {}, std::string_view more_entity = {}) const;

  // Makes later configurations log in as a new user who is no administrator, and returns its name.
  std::string BecomeUser();

  v1::WriteBatchResponse Write(const std::vector<v1::Change>& changes,
                               std::string_view more = {}) const {
    return agent_.Write(BatchOf(db_.name(), changes, more));
  }

  // A result on one line, such as "written 2, skipped 1" or "written 1, refused 1, Title".
  std::string Apply(const std::vector<v1::Change>& changes, std::string_view more = {}) const;

  // The documents in each write request so far.
  std::vector<size_t> RequestSizes() const;

  // The requests so far that looked revisions up, in whichever way.
  int Lookups() const;

  std::string Revision(std::string_view id) const { return db_.Get(id).at("_rev"); }

  CouchDb& couch_ = CouchDb::Shared();
  Database db_ = couch_.Unique();
  FaultProxy proxy_{couch_.port()};
  v1::HostCredentials server_ = proxy_.credentials();
  Agent agent_;
};

// Changes to the documents `first` to `first + count - 1`, each of which also has `fields`.
std::vector<v1::Change> Numbered(v1::Change (*make)(std::string), int first, int count,
                                 std::string_view fields = R"("v":1)");

// A change that carries a typed row. Each value, and `more`, is in text format.
v1::Change TypedChange(v1::Operation operation, const std::vector<std::string>& values,
                       std::string_view more = {});

}  // namespace couchdb_agent::test
