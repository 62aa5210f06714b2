#pragma once

// The top level of a JSON document, where CouchDB reserves the names that start with `_`.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "service/mapping/json_reader.h"

namespace couchdb_agent::mapping {

// Whether the document is a tombstone, as CouchDB exports one.
bool IsDeletion(const JsonObject& document);

// The document in the form of Change::body. The members that describe it in another CouchDB
// database are left out; any other reserved name, and attachment content, is refused.
absl::StatusOr<std::string> BodyOf(const JsonObject& document);

// Adds a member to `object`, the text of an object that still lacks its closing brace.
void AppendMember(std::string_view quoted_name, std::string_view value, std::string& object);

}  // namespace couchdb_agent::mapping
