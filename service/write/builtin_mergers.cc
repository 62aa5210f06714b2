#include "service/write/builtin_mergers.h"

#include <charconv>
#include <numeric>
#include <utility>
#include <variant>

#include "absl/time/time.h"
#include "fmt/format.h"
#include "service/mapping/json.h"

namespace couchdb_agent::write {
namespace {

MergeOutput DeleteConflicts(const MergeInput& input) {
  MergeOutput output{.deleted = std::vector<size_t>(input.conflicts.size())};
  std::iota(output.deleted.begin(), output.deleted.end(), 0);
  return output;
}

class LatestWinsMerger final : public Merger {
 public:
  bool reads_bodies() const override { return false; }

  absl::StatusOr<MergeOutput> Merge(const MergeInput& input) const override {
    return DeleteConflicts(input);
  }
};

// No value, a number, an instant or other text. A long double holds every 64-bit integer.
using Recency = std::variant<std::monostate, long double, absl::Time, std::string_view>;

Recency RecencyOf(std::string_view body, std::string_view field) {
  std::string_view value = mapping::FindMember(body, field).value_or("null");
  const bool quoted = value.starts_with('"');
  if (quoted) value = value.substr(1, value.size() - 2);

  // Decimals are stored as text by default, and must not be ordered as text.
  long double number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error == std::errc() && end == value.end()) return number;
  if (!quoted) return {};

  // Nor must times, whose offsets and counts of digits vary.
  for (const char* format : {"%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d"}) {
    absl::Time time;
    if (absl::ParseTime(format, std::string(value), &time, nullptr)) return time;
  }
  return value;
}

class NewestByFieldMerger final : public Merger {
 public:
  explicit NewestByFieldMerger(std::string field) : field_(std::move(field)) {}

  absl::StatusOr<MergeOutput> Merge(const MergeInput& input) const override {
    Recency newest = RecencyOf(input.incoming, field_);
    if (std::holds_alternative<std::monostate>(newest)) {
      return Unordered("holds no number or text in the incoming document");
    }
    std::vector<std::string_view> stored = {input.current};
    for (const couch::Revision* conflict : input.conflicts) stored.emplace_back(conflict->body);

    MergeOutput output = DeleteConflicts(input);
    for (const std::string_view body : stored) {
      const Recency recency = RecencyOf(body, field_);
      if (std::holds_alternative<std::monostate>(recency)) continue;
      if (recency.index() != newest.index()) {
        return Unordered("holds another kind of value in the stored document");
      }
      if (recency > newest) {
        newest = recency;
        output.winner = body;
      }
    }
    return output;
  }

 private:
  absl::Status Unordered(std::string_view problem) const {
    return absl::InvalidArgumentError(fmt::format(
        "field \"{}\" {}, so newest-by-field cannot tell which is newer", field_, problem));
  }

  const std::string field_;
};

}  // namespace

std::shared_ptr<const Merger> LatestWins() { return std::make_shared<LatestWinsMerger>(); }

absl::StatusOr<std::shared_ptr<const Merger>> NewestByField(const std::string& field) {
  if (field.empty()) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION, "newest-by-field has no field",
                     "Set mergerArgument to the name of the field to compare.");
  }
  return std::make_shared<NewestByFieldMerger>(field);
}

}  // namespace couchdb_agent::write
