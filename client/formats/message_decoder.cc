#include "client/formats/message_decoder.h"

#include <fmt/format.h>

#include "client/formats/debezium_decoder.h"
#include "client/formats/document_decoder.h"
#include "client/formats/event_parser.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

void NoteTable(const Json& payload, PartitionHistory& history) {
  const Json& source = payload["source"];
  const Json& name = source.is_object() ? source["table"] : payload["__table"];
  if (!name.is_string()) return;
  std::string table = fmt::format("{}.{}.{}", source["db"].text, source["schema"].text, name.text);
  if (history.table.empty()) {
    history.table = std::move(table);
  } else if (table != history.table) {
    history.has_several_tables = true;
  }
}

}  // namespace

class MessageDecoder::Impl {
 public:
  explicit Impl(Options options)
      : options_(std::move(options)),
        documents_(options_, {.keys = keys_, .is_change_stream = true}),
        events_(options_),
        has_events_(options_.format == Format::kDebezium) {}

  absl::StatusOr<bool> Decode(std::optional<std::string_view> key_text,
                              std::optional<std::string_view> value, PartitionHistory& history,
                              Record& record) {
    const Key key = ParseKey(key_text);
    const std::string_view raw_key = key_text.value_or("");
    // Without a key nothing can be deleted, and the event may have come before this start.
    const bool repeats_delete =
        history.started ? history.deleted_key == raw_key : raw_key.empty() && may_have_events();
    history.started = true;
    history.deleted_key.reset();
    history.awaits_tombstone = false;

    ASSIGN_OR_RETURN(const Event event, ParseValue(value.value_or("null")));
    const Json& payload = *event.payload;
    if (payload.is_null()) {
      if (!repeats_delete) RETURN_IF_ERROR(DecodeTombstone(key, record));
      return !repeats_delete;
    }
    const bool is_event = !options_.verbatim && LooksLikeDebezium(payload);
    absl::StatusOr<bool> decoded = DecodeValue(event, is_event, key, record);
    if (is_event) NoteTable(payload, history);
    if (is_event && IsDeleteEvent(payload)) {
      history.deleted_key = raw_key;
      history.awaits_tombstone = !raw_key.empty() && !(decoded.ok() && Names(key, record));
    }
    return decoded;
  }

 private:
  // A message key is an object of key columns, or one value.
  struct Key {
    std::optional<Event> fields;
    std::string_view text;
  };

  bool may_have_events() const {
    return options_.format == Format::kAuto || options_.format == Format::kDebezium;
  }

  absl::StatusOr<Event> ParseValue(std::string_view value) {
    if (value.size() > kMaxRecordBytes) return TooLarge();
    if (value.starts_with('\0')) {
      return BadRow("the value is in a schema registry's binary format",
                    "Produce the topic with a JSON converter");
    }
    return value_parser_.Parse(value);
  }

  absl::StatusOr<bool> DecodeValue(const Event& event, bool is_event, const Key& key,
                                   Record& record) {
    if (is_event && !may_have_events()) {
      return BadRow("the value is a Debezium event", "Set the topic's format to debezium");
    }
    has_events_ |= is_event;
    if (is_event || options_.format == Format::kDebezium || event.schema->has_encoded_fields() ||
        (has_events_ && IsHeartbeat(*event.payload))) {
      return events_.Decode(event, key.fields ? &*key.fields : nullptr, record);
    }
    RETURN_IF_ERROR(DecodeDocument(*event.payload, key, record));
    return true;
  }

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

  absl::Status DecodeTombstone(const Key& key, Record& record) {
    if (key.fields) return events_.DecodeTombstone(*key.fields, record);
    if (key.text.empty()) return BadKey("the tombstone has no key, so it names no document");
    RETURN_IF_ERROR(CheckKeyText(key.text));
    return documents_.DecodeDelete(key.text, record);
  }

  // Whether a tombstone with this key would delete the document of `record`.
  bool Names(const Key& key, const Record& record) {
    Record tombstone;
    return DecodeTombstone(key, tombstone).ok() && tombstone.key == record.key;
  }

  // The JSON that `key` has for a key column, or nothing.
  absl::StatusOr<std::string> FromKey(const Key& key, std::string_view column) const {
    if (key.fields) {
      if (key.fields->schema->Field(column).has_encoded_fields()) return "";
      return std::string((*key.fields->payload)[column].raw);
    }
    // Any other bare key may have been chosen only to pick a partition.
    if (key.text.empty() || column != "_id" || keys_.size() > 1) return "";
    RETURN_IF_ERROR(CheckKeyText(key.text));
    return Quoted(key.text);
  }

  absl::Status DecodeDocument(const Json& document, const Key& key, Record& record) {
    if (!document.is_object()) return NotAnObject(document);
    std::string added;
    for (const std::string& column : keys_) {
      if (document[column].exists()) continue;
      ASSIGN_OR_RETURN(const std::string value, FromKey(key, column));
      if (!value.empty()) added += fmt::format("{}:{},", Quoted(column), value);
    }
    if (added.empty()) return documents_.Decode(document, record);
    if (document.size() == 0) added.pop_back();
    const std::string text = fmt::format("{{{}{}", added, document.raw.substr(1));
    ASSIGN_OR_RETURN(const Json* keyed, keyed_parser_.Parse(text));
    return documents_.Decode(*keyed, record);
  }

  const Options options_;
  const std::vector<std::string> keys_ = WantedKeys(options_);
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
                            std::optional<std::string_view> value, PartitionHistory& history,
                            Record& record) {
  Reset(0, record);
  return Outcome(impl_->Decode(key, value, history, record), record);
}

}  // namespace couchsync::formats
