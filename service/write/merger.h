#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/config.pb.h"
#include "proto/support/error.h"
#include "service/couch/documents.h"

namespace couchdb_agent::write {

struct MergeInput {
  std::string_view id;
  std::string_view incoming;
  std::string_view current;
  std::span<const couch::Revision* const> conflicts;
};

struct MergeOutput {
  // Unset when the incoming document wins.
  std::optional<std::string> winner;
  // Positions in MergeInput::conflicts.
  std::vector<size_t> deleted;
};

// Decides what a change that meets a live document stores. Immutable, so any thread may use it.
class Merger {
 public:
  virtual ~Merger() = default;

  // False if the decision needs no stored body, which makes the lookup cheaper.
  virtual bool reads_bodies() const { return true; }

  // A failure refuses the row, with the status message as the reason.
  virtual absl::StatusOr<MergeOutput> Merge(const MergeInput& input) const = 0;
};

// The mergers that callers may name. Load them all before the first Find.
class Mergers {
 public:
  Mergers();

  // Adds a library that implements couchdb_agent_merger.h. Only the operator may choose `path`.
  absl::Status Load(std::string name, const std::string& path);

  // Null when the entity sets no merger.
  absl::StatusOr<std::shared_ptr<const Merger>> Find(const v1::EntitySettings& settings) const;

 private:
  using Factory =
      std::function<absl::StatusOr<std::shared_ptr<const Merger>>(const std::string& argument)>;

  std::map<std::string, Factory> factories_;
};

}  // namespace couchdb_agent::write
