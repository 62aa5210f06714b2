#pragma once

// Takes JSON text apart and checks it, leaving every token as it was spelled. A failed status has
// the reason for a refusal as its message, and quotes none of the values.

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "proto/support/json_text.h"

namespace couchdb_agent::mapping {

// The top-level members of an object, as views into its text.
class JsonObject {
 public:
  struct Member {
    // Unescaped.
    std::string_view name;
    // The name as it was spelled, with its quotes.
    std::string_view quoted_name;
    std::string_view value;
  };

  // Checks that CouchDB can parse and hold every value, and that none nests too deep.
  static absl::StatusOr<JsonObject> Parse(std::string_view json);

  // Looks at the top level only: for text known to be valid, or of which little is read.
  static absl::StatusOr<JsonObject> Split(std::string_view json);

  JsonObject(JsonObject&&) = default;
  JsonObject& operator=(JsonObject&&) = default;

  const std::vector<Member>& members() const { return members_; }

  // The value of the last member of this name.
  std::optional<std::string_view> Find(std::string_view name) const;

 private:
  JsonObject() = default;
  static absl::StatusOr<JsonObject> Read(std::string_view json, bool check_values);

  std::vector<Member> members_;
  std::forward_list<std::string> unescaped_names_;
};

// Checks one value as JsonObject::Parse does, given that `depth` arrays and objects will enclose
// it, and returns it without the white space around it.
absl::StatusOr<std::string_view> CheckJson(std::string_view json, int depth);

// The spare capacity that AppendCompact needs beyond the size of its input.
inline constexpr size_t kCompactSlack = 64;

// Appends a valid value that has no white space around it, and drops the white space inside it.
void AppendCompact(std::string_view json, std::string& out);

// The text that a JSON string spells.
absl::StatusOr<std::string> Unquote(std::string_view json);

// The refusal of a value that nests deeper than kMaxNesting.
absl::Status NestedTooDeep();

}  // namespace couchdb_agent::mapping
