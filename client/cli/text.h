#pragma once

// How the program spells things.

#include <cstdint>
#include <string>
#include <string_view>

#include "proto/support/json_text.h"

namespace couchsync::cli {

using couchdb_agent::Quoted;

// `text` with its control characters escaped, so that it stays one line and cannot drive a
// terminal.
std::string Printable(std::string_view text);

// 1234567 as "1,234,567".
std::string Grouped(int64_t number);

// "1 row", "2,000 rows".
std::string Counted(int64_t number, std::string_view noun);

// Twelve hexadecimal digits that are the same on every machine and in every release.
std::string ShortHash(std::string_view bytes);

}  // namespace couchsync::cli
