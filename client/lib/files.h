#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace couchsync {

// The failure, from errno, of an attempt to `verb` a file: "Cannot VERB PATH: why".
absl::Status FileError(std::string_view verb, const std::filesystem::path& path);

// The content of a small file. A missing one gives a status for which absl::IsNotFound holds.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path);

// Gives `path` this content, durably. Whenever the process or the machine stops, the file is
// either the old one or the new one, whole.
absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content);

}  // namespace couchsync
