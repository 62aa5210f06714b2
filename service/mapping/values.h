#pragma once

// Typed values as JSON and as parts of an id. A failed status has the reason as its message, and
// leaves `out` with part of the value.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/mapping/types.h"

namespace couchdb_agent::mapping {

// The most JSON that one typed row may become: eight times what a default CouchDB takes.
inline constexpr size_t kMaxRowJsonBytes = size_t{64} << 20;

// Appends the JSON of a column's value. `rule` is null for a column with no type; otherwise it
// allows `target`.
absl::Status AppendValue(const v1::Value& value, const TypeRule* rule, v1::TargetType target,
                         std::string& out);

// What a key value adds to an id: the text of its type's default shape, whatever the column's
// target. Floats go by value, as JSON numbers do. Empty for a null.
absl::StatusOr<std::string> KeyText(const v1::Value& value, const TypeRule* rule);

// The same for a JSON value. A number goes by value, not spelling, since any JSON writer may
// respell it: 1.0 gives `1`, and 1e3 gives `1000`.
absl::StatusOr<std::string> JsonKeyText(std::string_view json);

}  // namespace couchdb_agent::mapping
