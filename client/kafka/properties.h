#pragma once

#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchsync::kafka {

using Properties = std::map<std::string, std::string>;

// Reads a Java properties file as Kafka Connect does: values are trimmed, and the last of two equal
// keys wins. No message quotes a value, which may be a secret.
absl::StatusOr<Properties> ParseProperties(std::string_view text);

// Replaces ${env:NAME}, ${file:PATH} (the file, without its last line break) and ${file:PATH:KEY}
// (one key of a properties file) in every value. What they stand for is not searched again.
absl::Status ResolveReferences(Properties& properties);

}  // namespace couchsync::kafka
