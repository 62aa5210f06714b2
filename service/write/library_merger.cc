#include "service/write/library_merger.h"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "fmt/format.h"
#include "service/write/couchdb_agent_merger.h"

namespace couchdb_agent::write {
namespace {

couchdb_agent_text ToText(std::string_view text) { return {text.data(), text.size()}; }

// The library sees the base; its callbacks find the answer behind it.
struct MergeCall : couchdb_agent_merge {
  MergeOutput output;

  static void SetWinner(couchdb_agent_merge* merge, couchdb_agent_text body) {
    static_cast<MergeCall*>(merge)->output.winner.emplace(body.data, body.size);
  }

  static void DeleteConflict(couchdb_agent_merge* merge, size_t index) {
    static_cast<MergeCall*>(merge)->output.deleted.push_back(index);
  }
};

class LibraryMerger final : public Merger {
 public:
  LibraryMerger(std::shared_ptr<void> entry, std::string argument)
      : entry_(std::move(entry)), argument_(std::move(argument)) {}

  absl::StatusOr<MergeOutput> Merge(const MergeInput& input) const override {
    std::vector<couchdb_agent_revision> conflicts;
    conflicts.reserve(input.conflicts.size());
    for (const couch::Revision* conflict : input.conflicts) {
      conflicts.push_back({ToText(conflict->rev), ToText(conflict->body)});
    }
    MergeCall call{{ToText(argument_), ToText(input.id), ToText(input.incoming),
                    ToText(input.current), conflicts.data(), conflicts.size(), MergeCall::SetWinner,
                    MergeCall::DeleteConflict}};
    const auto merge = reinterpret_cast<decltype(&couchdb_agent_merge_v1)>(entry_.get());
    if (const char* reason = merge(&call)) return absl::InvalidArgumentError(reason);

    MergeOutput& output = call.output;
    if (std::ranges::any_of(output.deleted, [&](size_t i) { return i >= conflicts.size(); })) {
      return absl::InvalidArgumentError("it deleted a conflict that does not exist");
    }
    return std::move(output);
  }

 private:
  const std::shared_ptr<void> entry_;
  const std::string argument_;
};

absl::Status LoadFailure() {
  return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                   fmt::format("a merger cannot be loaded: {}", dlerror()),
                   "Give the path of a shared library that exports couchdb_agent_merge_v1.");
}

}  // namespace

absl::StatusOr<MergerLibrary> MergerLibrary::Open(const std::string& path) {
  void* const opened = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (opened == nullptr) return LoadFailure();
  const std::shared_ptr<void> handle(opened, dlclose);
  void* const entry = dlsym(opened, "couchdb_agent_merge_v1");
  if (entry == nullptr) return LoadFailure();
  MergerLibrary library;
  library.entry_ = std::shared_ptr<void>(handle, entry);
  return library;
}

std::shared_ptr<const Merger> MergerLibrary::Bind(const std::string& argument) const {
  return std::make_shared<LibraryMerger>(entry_, argument);
}

}  // namespace couchdb_agent::write
