#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchdb_agent::couch {

// `text` in the gzip format, made for speed rather than size. Callable from any thread.
absl::StatusOr<std::string> Gzip(std::string_view text);

}  // namespace couchdb_agent::couch
