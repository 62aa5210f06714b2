#pragma once

// Work on JSON text that never rewrites a value it does not have to, so numbers of any length
// survive. Callable from any thread.

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "proto/support/json_text.h"

namespace couchdb_agent::mapping {

using couchdb_agent::AppendQuoted;

// Checks that `json` is an object that CouchDB can store, and returns it in the form of
// Change::body. The status message is the reason for a refusal.
absl::StatusOr<std::string> ToBody(std::string_view json);

// The object `base` with the top-level members of the object `patch` laid over it. Both are valid;
// the result has the form of Change::body, except that it keeps `_attachments` from `base`.
absl::StatusOr<std::string> MergeObjects(std::string_view base, std::string_view patch);

// Whether CouchDB would hold the same value for two valid JSON texts: member order, spacing,
// escapes and the spelling of a number do not count, and of two equal names the last wins.
bool SameValue(std::string_view a, std::string_view b);

// The raw JSON of a top-level member of a valid object, as a view into `object`.
std::optional<std::string_view> FindMember(std::string_view object, std::string_view name);

}  // namespace couchdb_agent::mapping
