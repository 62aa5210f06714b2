#include "client/formats/event_parser.h"

#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

constexpr size_t kMaxKnownSchemas = 256;
constexpr size_t kMaxKnownSchemaBytes = 8 << 20;

}  // namespace

bool HasSchemaEnvelope(const Json& json) {
  if (json.size() != 2 || !json["payload"].exists()) return false;
  const Json& schema = json["schema"];
  return schema.exists() && (schema.is_null() || schema["type"].is_string());
}

absl::StatusOr<Event> EventParser::Parse(std::string_view text) {
  constexpr JsonParser::Arrays kExpanded = JsonParser::Arrays::kExpanded;
  text = Trim(text);
  for (const KnownSchema& known : known_) {
    std::string_view rest = text;
    if (!ConsumePrefix(rest, known.opening) || !ConsumeSuffix(rest, "}")) continue;
    if (const auto payload = parser_.Parse(rest, kExpanded); payload.ok()) {
      return Event{*payload, &known.schema};
    }
    break;
  }

  ASSIGN_OR_RETURN(const Json* json, parser_.Parse(text, kExpanded));
  if (!HasSchemaEnvelope(*json)) return Event{json, &none_};
  const Json& schema = (*json)["schema"];
  const Json& payload = (*json)["payload"];
  if (known_.size() == kMaxKnownSchemas || known_bytes_ > kMaxKnownSchemaBytes) {
    known_.clear();
    known_bytes_ = 0;
  }
  if (&payload < &schema) {
    // With the schema last there is no opening to know it by.
    unshared_ = Schema(schema);
    return Event{&payload, &unshared_};
  }
  known_.push_back({std::string(json->raw.data(), payload.raw.data()), Schema(schema)});
  known_bytes_ += known_.back().opening.size();
  return Event{&payload, &known_.back().schema};
}

}  // namespace couchsync::formats
