#include "client/formats/message_decoder.h"

#include <fmt/format.h>

#include "client/formats/debezium_decoder.h"
#include "client/formats/document_decoder.h"
#include "client/formats/event_parser.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {

class MessageDecoder::Impl {
 public:
  explicit Impl(Options options)
      : options_(std::move(options)),
        documents_(options_, {.keys = WantedKeys(options_), .is_change_stream = true}),
        events_(options_),
        has_events_(options_.format == Format::kDebezium) {}

  absl::StatusOr<bool> Decode(std::optional<std::string_view> key_text,
                              std::optional<std::string_view> value, Record& record) {
    const Key key = ParseKey(key_text);
    if (!value) return DecodeTombstone(key, record);
    if (value->size() > kMaxRecordBytes) return TooLarge();
    if (value->starts_with('\0')) {
      return BadRow("the value is in a schema registry's binary format",
                    "Produce the topic with a JSON converter");
    }
    ASSIGN_OR_RETURN(const Event event, value_parser_.Parse(*value));
    const Json& payload = *event.payload;
    if (payload.is_null()) return DecodeTombstone(key, record);

    const bool is_event = !options_.verbatim && LooksLikeDebezium(payload);
    if (is_event && options_.format != Format::kAuto && options_.format != Format::kDebezium) {
      return BadRow("the value is a Debezium event", "Set the topic's format to debezium");
    }
    has_events_ |= is_event;
    const bool keyed_by_fields = key.fields && options_.keys.empty() && !payload["_id"].exists();
    if (is_event || options_.format == Format::kDebezium || keyed_by_fields ||
        event.schema->has_encoded_fields() || (has_events_ && IsHeartbeat(payload))) {
      return events_.Decode(event, key.fields ? &*key.fields : nullptr, record);
    }
    RETURN_IF_ERROR(DecodeDocument(payload, key, record));
    return true;
  }

 private:
  // A message key is an object of key columns, or one value.
  struct Key {
    std::optional<Event> fields;
    std::string_view text;
  };

  Key ParseKey(std::optional<std::string_view> text) {
    if (!text) return {};
    const bool may_be_json = text->starts_with('{') || text->starts_with('"');
    if (!may_be_json || text->size() > kMaxRecordBytes) return {.text = *text};
    const absl::StatusOr<Event> parsed = key_parser_.Parse(*text);
    if (!parsed.ok()) return {.text = *text};
    const Json& payload = *parsed->payload;
    if (payload.is_object() && payload.size() > 0) return {.fields = *parsed};
    return {.text = payload.is_null() || payload.is_object() ? "" : payload.text};
  }

  static absl::Status CheckKeyText(std::string_view text) {
    if (IsUtf8(text) && text.find('\0') == std::string_view::npos) return absl::OkStatus();
    return BadKey("the message key is not text", "Produce keys as strings or JSON");
  }

  absl::StatusOr<bool> DecodeTombstone(const Key& key, Record& record) {
    absl::Status status;
    if (key.fields) {
      status = events_.DecodeTombstone(*key.fields, record);
    } else if (key.text.empty()) {
      status = BadKey("the tombstone has no key, so it names no document");
    } else {
      status = CheckKeyText(key.text);
      if (status.ok()) status = documents_.DecodeDelete(key.text, record);
    }
    // Debezium's tombstone only repeats the delete before it, whose row had the key columns.
    if (!status.ok() && has_events_) return false;
    RETURN_IF_ERROR(status);
    return true;
  }

  absl::Status DecodeDocument(const Json& document, const Key& key, Record& record) {
    const bool wants_id = options_.keys.empty() || options_.keys == std::vector<std::string>{"_id"};
    if (!wants_id || key.text.empty() || !document.is_object() || document["_id"].exists()) {
      return documents_.Decode(document, record);
    }
    RETURN_IF_ERROR(CheckKeyText(key.text));
    std::string text = "{\"_id\":";
    AppendQuoted(key.text, text);
    text.append(document.size() > 0 ? "," : "").append(document.raw.substr(1));
    ASSIGN_OR_RETURN(const Json* keyed, keyed_parser_.Parse(text));
    return documents_.Decode(*keyed, record);
  }

  const Options options_;
  EventParser key_parser_;
  EventParser value_parser_;
  JsonParser keyed_parser_;
  DocumentDecoder documents_;
  DebeziumDecoder events_;
  bool has_events_;
};

MessageDecoder::MessageDecoder(Options options)
    : impl_(std::make_unique<Impl>(std::move(options))) {}
MessageDecoder::~MessageDecoder() = default;

bool MessageDecoder::Decode(std::optional<std::string_view> key,
                            std::optional<std::string_view> value, Record& record) {
  Reset(0, record);
  return Outcome(impl_->Decode(key, value, record), record);
}

}  // namespace couchsync::formats
