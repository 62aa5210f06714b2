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

// The first member of every line. Its value is the version of the format.
inline constexpr std::string_view kDeadLetterMark = "couchsync_refused";
inline constexpr std::string_view kDeadLetterVersion = "1";

// Make Record::original: of a JSON row, valid or not, of a letter that cannot be read and is kept
// as it is, and the part that a CSV row's text follows.
void SetJsonOriginal(std::string_view text, std::string& original);
void SetLetterOriginal(std::string_view text, std::string& original);
std::string CsvOriginalPrefix(char delimiter, std::string_view header);

}  // namespace couchsync::formats
