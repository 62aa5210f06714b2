#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/debezium_schema.h"
#include "client/formats/json.h"

namespace couchsync::formats {

// A message of Kafka Connect's JSON converter, with or without its schema.
struct Event {
  const Json* payload;
  const Schema* schema;
};

// Whether `json` is a schema and a payload.
bool HasSchemaEnvelope(const Json& json);

// Parses events, and each schema only once although every event repeats it.
class EventParser {
 public:
  // The result lasts until the next call. A failure is a row's.
  absl::StatusOr<Event> Parse(std::string_view text);

 private:
  struct KnownSchema {
    // An event's text from its start up to the payload.
    std::string opening;
    Schema schema;
  };

  JsonParser parser_;
  std::vector<KnownSchema> known_;
  size_t known_bytes_ = 0;
  Schema unshared_;
  const Schema none_{};
};

}  // namespace couchsync::formats
