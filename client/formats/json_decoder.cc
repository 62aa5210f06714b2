#include "client/formats/json_decoder.h"

#include <fmt/format.h>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

bool HasOnly(const Json& object, std::initializer_list<std::string_view> names) {
  for (const Json& member : object) {
    if (!IsOneOf(member.name, names)) return false;
  }
  return true;
}

// What `couchsync changes` prints.
bool IsFeedLine(const Json& json) {
  if (!HasOnly(json, {"id", "seq", "rev", "deleted", "doc"})) return false;
  const Json& id = json["id"];
  const Json& doc = json["doc"];
  const Json& deleted = json["deleted"];
  const Json& seq = json["seq"];
  if (!id.is_string() || deleted.type != Json::Type::kBoolean) return false;
  if (!seq.is_string() || !IsDigit(seq.raw[1])) return false;
  return doc.is_null() ? doc.exists() && deleted.raw == "true" : doc["_id"].text == id.text;
}

// A row of _all_docs.
bool IsExportRow(const Json& json) {
  return HasOnly(json, {"id", "key", "value", "doc"}) && json["id"].is_string() &&
         json["key"].text == json["id"].text && json["value"]["rev"].is_string();
}

// Only a document that came out of CouchDB has a revision.
bool IsExportedDesignDocument(const Json& json) {
  if (!json.is_object()) return false;
  const auto is_design = [](const Json& id) { return id.text.starts_with("_design/"); };
  return (is_design(json["_id"]) && json["_rev"].is_string()) ||
         (is_design(json["id"]) && (IsFeedLine(json) || IsExportRow(json)));
}

}  // namespace

JsonDecoder::JsonDecoder(const Options& options) : options_(options), events_(options) {
  if (options.format == Format::kDebezium) kind_ = Kind::kEvents;
}

absl::StatusOr<bool> JsonDecoder::Decode(std::string_view text, Record& record) {
  if (kind_ == Kind::kEvents) return Outcome(DecodeEvent(text, record), record);
  const absl::StatusOr<const Json*> parsed = parser_.Parse(text);
  if (!parsed.ok()) return Outcome(parsed.status(), record);
  const Json& json = **parsed;
  const Kind kind = options_.verbatim ? Kind::kDocuments : KindOf(json);

  if (!kind_) {
    // A stream of events may well start with a tombstone or a heartbeat.
    const bool may_be_events = options_.format == Format::kAuto && !options_.verbatim;
    const bool is_heartbeat = IsHeartbeat(json) && std::ranges::count(options_.keys, "ts_ms") == 0;
    if (may_be_events && (json.is_null() || is_heartbeat)) return false;
    if (!json.is_object()) return Outcome(NotAnObject(json), record);
    RETURN_IF_ERROR(Settle(kind, record.line));
    if (kind == Kind::kEvents) return Outcome(DecodeEvent(text, record), record);
  }
  absl::Status status;
  if (kind != kind_) {
    status = BadRow(fmt::format("this is {}, but the input began with {}", Describe(kind),
                                Describe(kind_.value_or(kind))),
                    "Load it on its own, or store every row as it is with --verbatim");
  } else if (!options_.verbatim && IsExportedDesignDocument(json)) {
    record.kind = Record::Kind::kSkipped;
  } else if (kind == Kind::kDocuments) {
    status = documents_->Decode(json, record);
  } else {
    status = DecodeWrapped(json, record);
  }
  if (!status.ok()) Refuse(status, record);
  return true;
}

JsonDecoder::Kind JsonDecoder::KindOf(const Json& json) {
  if (!json.is_object()) return Kind::kDocuments;
  if (IsFeedLine(json)) return Kind::kFeedLines;
  if (IsExportRow(json)) return Kind::kExportRows;
  return LooksLikeDebezium(json) ? Kind::kEvents : Kind::kDocuments;
}

std::string_view JsonDecoder::Describe(Kind kind) {
  switch (kind) {
    case Kind::kEvents:
      return "a Debezium event";
    case Kind::kFeedLines:
      return "a line of `couchsync changes`";
    case Kind::kExportRows:
      return "a row of _all_docs";
    default:
      return "a plain row";
  }
}

absl::Status JsonDecoder::Settle(Kind kind, int64_t line) {
  if (kind == Kind::kEvents && options_.format != Format::kAuto) {
    return ForAllRows(line, BadRow("this is a Debezium event",
                                   "Apply such events with --format debezium, or store them as "
                                   "they are with --verbatim"));
  }
  Table table{.keys = WantedKeys(options_), .is_change_stream = kind == Kind::kFeedLines};
  if (kind == Kind::kFeedLines) {
    if (table.keys.size() != 1 || !IsOneOf(table.keys.front(), {"_id", "id"})) {
      return ForAllRows(line, BadRow("the lines of `couchsync changes` load under their own ids, "
                                     "since a delete has nothing else",
                                     "Leave --key out"));
    }
    table.keys = {"_id"};
  }
  kind_ = kind;
  documents_ = std::make_unique<DocumentDecoder>(options_, std::move(table));
  return absl::OkStatus();
}

absl::StatusOr<bool> JsonDecoder::DecodeEvent(std::string_view text, Record& record) {
  ASSIGN_OR_RETURN(const Event event, event_parser_.Parse(text));
  return events_.Decode(event, nullptr, record);
}

absl::Status JsonDecoder::DecodeWrapped(const Json& wrapper, Record& record) {
  if (wrapper["deleted"].raw == "true") {
    return documents_->DecodeDelete(wrapper["id"].text, record);
  }
  if (!wrapper["doc"].is_object()) {
    return BadRow("the row of _all_docs has no document", "Export with ?include_docs=true");
  }
  return documents_->Decode(wrapper["doc"], record);
}

}  // namespace couchsync::formats
