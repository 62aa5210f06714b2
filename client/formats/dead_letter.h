#pragma once

// The dead-letter file: JSON Lines for every input format, which Source recognises whatever the
// options say. docs/formats.md describes it.

#include <cstdint>
#include <string>
#include <string_view>

namespace couchsync::formats {

// One line of the file, with its line break. `original` is the record's; `id` may be empty.
std::string DeadLetterLine(int64_t line, std::string_view id, std::string_view reason,
                           std::string_view original);

}  // namespace couchsync::formats
