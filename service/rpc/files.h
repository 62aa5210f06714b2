#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchdb_agent::rpc {

// The content of a small regular file. An error names `setting`, and never quotes the content.
absl::StatusOr<std::string> ReadSettingFile(std::string_view setting, const std::string& path);

}  // namespace couchdb_agent::rpc
