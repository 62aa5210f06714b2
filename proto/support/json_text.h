#pragma once

// The tokens of JSON, as the agent and its clients both spell them. Callable from any thread.

#include <string>
#include <string_view>

namespace couchdb_agent {

bool IsUtf8(std::string_view text);

bool IsJsonNumber(std::string_view token);

// Appends valid UTF-8 `text` as a JSON string.
void AppendQuoted(std::string_view text, std::string& out);

// Any bytes as a JSON string. One that is not part of UTF-8 text is kept as \udcXX.
std::string Quoted(std::string_view bytes);

}  // namespace couchdb_agent
