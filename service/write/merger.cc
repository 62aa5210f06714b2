#include "service/write/merger.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "fmt/format.h"
#include "proto/support/status_macros.h"
#include "service/write/builtin_mergers.h"
#include "service/write/library_merger.h"

namespace couchdb_agent::write {

Mergers::Mergers() {
  factories_["none"] = [](const std::string&) { return std::shared_ptr<const Merger>(); };
  factories_["latest-wins"] = [](const std::string&) { return LatestWins(); };
  factories_["newest-by-field"] = NewestByField;
}

absl::Status Mergers::Load(std::string name, const std::string& path) {
  if (name.empty() || factories_.contains(name)) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("the merger name \"{}\" is empty or taken", name),
                     "Give the merger another name.");
  }
  ASSIGN_OR_RETURN(const MergerLibrary library, MergerLibrary::Open(path));
  factories_[std::move(name)] = [library](const std::string& argument) {
    return library.Bind(argument);
  };
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Merger>> Mergers::Find(
    const v1::EntitySettings& settings) const {
  if (settings.merger().empty()) return nullptr;
  const auto factory = factories_.find(settings.merger());
  if (factory != factories_.end()) return factory->second(settings.merger_argument());
  const auto name = [](std::string* out, const auto& entry) { *out += entry.first; };
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("there is no merger \"{}\"", settings.merger()),
                   fmt::format("Choose one of {}, or have the agent's operator load it.",
                               absl::StrJoin(factories_, ", ", name)));
}

}  // namespace couchdb_agent::write
