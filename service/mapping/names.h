#pragma once

// The names of databases and fields, and how a message cites them.

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace couchdb_agent::mapping {

// The longest database name that CouchDB takes.
inline constexpr size_t kMaxDatabaseNameLength = 238;

// `name` in lower case, with `_` for each character that CouchDB does not allow in a database name.
std::string ReduceName(std::string_view name);

// The database for a table name or an override: the reduced prefix and name, after `gs_` unless
// they start with a letter.
std::string DatabaseName(std::string_view prefix, std::string_view name);

// `name` in quotes, cut short if it is long.
std::string Cite(std::string_view name);

// `reason` with the column or field at fault before it. `kind` is the word for what `name` names.
absl::Status Blame(std::string_view kind, std::string_view name, const absl::Status& reason);

// The refusal of a name that starts with `_`, which suggests another.
absl::Status ReservedName(std::string_view kind, std::string_view name);

}  // namespace couchdb_agent::mapping
