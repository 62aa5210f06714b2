#pragma once

// Debezium events for tests.

#include <fmt/format.h>

#include <string>
#include <string_view>

namespace couchsync::formats {

// An event without a schema, and its line break.
inline std::string Envelope(std::string_view op, std::string_view before, std::string_view after,
                            std::string_view source = R"("table":"users")") {
  return fmt::format(R"({{"before":{},"after":{},"source":{{{}}},"op":"{}","ts_ms":1}})"
                     "\n",
                     before, after, source, op);
}

// `fields` are the schemas of a struct's fields, with commas between them.
inline std::string WithSchema(std::string_view fields, std::string_view payload) {
  if (payload.ends_with('\n')) payload.remove_suffix(1);
  return fmt::format(R"({{"schema":{{"type":"struct","fields":[{}]}},"payload":{}}})"
                     "\n",
                     fields, payload);
}

// The fields of an envelope whose rows have these columns.
inline std::string EnvelopeFields(std::string_view columns) {
  return fmt::format(R"({{"field":"before","type":"struct","fields":[{0}]}},)"
                     R"({{"field":"after","type":"struct","fields":[{0}]}})",
                     columns);
}

}  // namespace couchsync::formats
