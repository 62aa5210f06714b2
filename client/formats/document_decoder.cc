#include "client/formats/document_decoder.h"

#include <fmt/format.h>

#include "client/formats/debezium_schema.h"
#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "client/formats/values.h"
#include "proto/support/export_metadata.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

absl::Status MissingField(std::string_view key, const Json& object) {
  for (const Json& member : object) {
    if (!member.is_array() || !Trim(member.raw.substr(1)).starts_with('{')) continue;
    return BadKey(
        fmt::format("the key {} is missing; the row has {}", Show(key), ShowAll(object.Names())),
        fmt::format("Name what identifies a row with --key. If the rows are inside {0}, pipe the "
                    "input through jq -c '.[{0}][]'",
                    Show(member.name)));
  }
  return MissingKey(key, object.Names());
}

absl::StatusOr<std::string> WithNewNames(const Json& object, const Options& options) {
  const std::vector<std::string_view> old_names = object.Names();
  const std::vector<std::string_view> names = Renamed(old_names, options);
  std::string text = "{";
  size_t i = 0;
  for (const Json& member : object) {
    if (names[i] != old_names[i] && std::ranges::count(names, names[i]) > 1) {
      return BadRow(fmt::format("{} is renamed to {}, which the row already has",
                                Show(old_names[i]), Show(names[i])),
                    "Choose another name in --rename");
    }
    if (i > 0) text += ',';
    AppendQuoted(names[i++], text);
    text.append(":").append(member.raw);
  }
  return text + '}';
}

// Whether a member that a row has no column for can be left out with no loss.
bool CanLeaveOut(const Json& member) {
  if (member.name != "_attachments") {
    return couchdb_agent::IsExportMetadata(member.name) || member.raw == "false";
  }
  for (const Json& file : member) {
    if (file["stub"].raw != "true" || file["data"].exists()) return false;
  }
  return member.is_object();
}

bool HasUnavailable(const Json& object) {
  for (const Json& member : object) {
    if (IsUnavailable(member)) return true;
  }
  return false;
}

std::string WithoutUnavailable(const Json& object) {
  std::string text = "{";
  for (const Json& member : object) {
    if (IsUnavailable(member)) continue;
    if (text.size() > 1) text += ',';
    AppendQuoted(member.name, text);
    text.append(":").append(member.raw);
  }
  return text + '}';
}

}  // namespace

absl::Status NotAnObject(const Json& json) {
  return BadRow(fmt::format("{} is not a JSON object", Show(json.raw)),
                "Give each row as an object, such as {\"id\": 1}");
}

DocumentDecoder::DocumentDecoder(const Options& options, Table table)
    : options_(options), table_(std::move(table)), layouts_(options, Origin::kDocument) {}

absl::Status DocumentDecoder::Decode(const Json& object, Record& record) {
  if (!object.is_object()) return NotAnObject(object);
  // A flattened Debezium record may have no other mark. What has a revision is from CouchDB.
  if (options_.verbatim || !HasUnavailable(object) || object["_rev"].exists()) {
    return DecodeWhole(object, record);
  }
  const std::string text = WithoutUnavailable(object);
  ASSIGN_OR_RETURN(const Json* sent, sent_parser_.Parse(text));
  RETURN_IF_ERROR(DecodeWhole(*sent, record));
  record.change.set_partial(record.change.operation() == v1::OPERATION_UPSERT);
  return absl::OkStatus();
}

absl::Status DocumentDecoder::DecodeWhole(const Json& object, Record& record) {
  if (!shared_table_) RETURN_IF_ERROR(SettleKeys(object));
  // This is how CouchDB's own exports say that a document is gone.
  const bool deleted = object["_deleted"].raw == "true";
  SetOperation(deleted ? Op::kDelete : options_.op, record.change);
  if (!deleted && HasDeclaredField(object)) return MakeRow(object, record);
  if (options_.renames.empty()) return CopyDocument(object, record);
  ASSIGN_OR_RETURN(const std::string text, WithNewNames(object, options_));
  ASSIGN_OR_RETURN(const Json* renamed, renamed_parser_.Parse(text));
  return CopyDocument(*renamed, record);
}

absl::Status DocumentDecoder::DecodeDelete(std::string_view key, Record& record) {
  if (table_.keys.size() != 1) return BadKey("the delete has one value for a key of several");
  const std::string text = fmt::format("{{{}:{}}}", Quoted(table_.keys.front()), Quoted(key));
  ASSIGN_OR_RETURN(const Json* object, key_parser_.Parse(text));
  RETURN_IF_ERROR(Decode(*object, record));
  SetOperation(Op::kDelete, record.change);
  return absl::OkStatus();
}

absl::Status DocumentDecoder::SettleKeys(const Json& object) {
  const std::vector<std::string_view> names = object.Names();
  const std::vector<std::string_view> renamed = Renamed(names, options_);
  std::vector<std::string> keys;
  for (const std::string& key : table_.keys) {
    const auto position = FindField(names, renamed, key);
    if (!position) return MissingField(key, object);
    keys.emplace_back(renamed[*position]);
  }
  table_.keys = std::move(keys);
  shared_table_ = std::make_shared<const Table>(table_);
  return absl::OkStatus();
}

bool DocumentDecoder::HasDeclaredField(const Json& object) const {
  if (options_.types.empty()) return false;
  const auto is_member = [&](const DeclaredType& type) {
    return object[type.column.name()].exists();
  };
  if (std::ranges::any_of(options_.types, is_member)) return true;
  const std::vector<std::string_view> names = object.Names();
  const std::vector<std::string_view> renamed = Renamed(names, options_);
  return std::ranges::any_of(options_.types, [&](const DeclaredType& type) {
    return FindField(names, renamed, type.column.name()).has_value();
  });
}

absl::Status DocumentDecoder::CopyDocument(const Json& object, Record& record) {
  record.table = shared_table_;
  for (const std::string& key : table_.keys) {
    const Json& value = object[key];
    if (!value.exists()) return MissingField(key, object);
    if (value.is_null() || value.text.empty()) return EmptyKey(key);
    if (!record.key.empty()) record.key += options_.key_separator;
    record.key += value.is_number() ? NumberAsKey(value.raw) : std::string(value.text);
  }
  record.change.set_document(object.raw.data(), object.raw.size());
  return absl::OkStatus();
}

absl::Status DocumentDecoder::MakeRow(const Json& object, Record& record) {
  ASSIGN_OR_RETURN(const Layout* layout, layouts_.Get(object, table_));
  // One entity has one key, however a later row spells it.
  if (layout->table->keys != table_.keys) return MissingField(table_.keys.front(), object);
  record.table = layout->table;
  const Spelling spelling = SpellingOf(options_, /*presume_point=*/true);
  const bool only_key = record.change.operation() == v1::OPERATION_DELETE;
  v1::Row& row = *record.change.mutable_row();
  auto next_field = layout->fields.begin();
  for (const Json& member : object) {
    const Layout::Field& field = *next_field++;
    if (!field.column) {
      if (only_key || CanLeaveOut(member)) continue;
      return BadRow(fmt::format("{} holds what cannot be written", Show(member.name)),
                    "Remove the field, or copy the document with CouchDB's replication");
    }
    v1::Value& value = *row.add_values();
    if (only_key && !field.is_key) continue;
    if (field.type == nullptr) {
      CopyJson(member, value);
    } else {
      RETURN_IF_ERROR(InColumn(member.name, ReadJson(member, *field.type, spelling, value)));
    }
  }
  ASSIGN_OR_RETURN(record.key, KeyText(row, *layout, options_));
  return absl::OkStatus();
}

}  // namespace couchsync::formats
