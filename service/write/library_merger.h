#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "service/write/merger.h"

namespace couchdb_agent::write {

// A shared library that implements couchdb_agent_merger.h. It stays loaded while a copy of this
// object, or a merger from it, lives.
class MergerLibrary {
 public:
  static absl::StatusOr<MergerLibrary> Open(const std::string& path);

  // The library's merger, with the argument that it is given on every call.
  std::shared_ptr<const Merger> Bind(const std::string& argument) const;

 private:
  MergerLibrary() = default;

  // Points at the entry point and owns the library's handle.
  std::shared_ptr<void> entry_;
};

}  // namespace couchdb_agent::write
