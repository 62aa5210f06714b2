#include "client/formats/debezium_decoder.h"

#include <fmt/format.h>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

bool IsEnvelope(const Json& payload) {
  const Json& op = payload["op"];
  if (!op.is_string() || op.text.size() != 1) return false;
  for (const Json& member : payload) {
    if (!IsOneOf(member.name, {"op", "before", "after", "source", "ts_ms", "ts_us", "ts_ns",
                               "transaction", "message"})) {
      // Connectors add members, but ordinary rows do not name their connector.
      return payload["source"]["connector"].is_string();
    }
  }
  return payload["before"].exists() || payload["after"].exists() || payload["source"].is_object();
}

bool IsFlattened(const Json& payload) {
  return payload["__op"].exists() || payload["__deleted"].exists();
}

bool IsTransactionMarker(const Json& payload) {
  return IsOneOf(payload["status"].text, {"BEGIN", "END"}) && payload["event_count"].exists() &&
         payload["data_collections"].exists();
}

bool IsSchemaChange(const Json& payload) {
  return payload["source"].is_object() && payload["databaseName"].exists() &&
         (payload["ddl"].exists() || payload["tableChanges"].exists());
}

}  // namespace

bool IsHeartbeat(const Json& payload) {
  return payload.size() == 1 && payload["ts_ms"].is_number();
}

bool IsDeleteEvent(const Json& payload) {
  if (IsEnvelope(payload)) return payload["op"].text == "d";
  return payload["__deleted"].text == "true" || payload["__op"].text == "d";
}

bool LooksLikeDebezium(const Json& json) {
  if (HasSchemaEnvelope(json)) {
    return json["schema"]["type"].text == "struct" || json["payload"].is_null() ||
           LooksLikeDebezium(json["payload"]);
  }
  return IsEnvelope(json) || IsFlattened(json) || IsTransactionMarker(json) || IsSchemaChange(json);
}

DebeziumDecoder::DebeziumDecoder(const Options& options)
    : options_(options),
      spelling_(SpellingOf(options, /*presume_point=*/true)),
      layouts_(options, Origin::kEvent),
      table_{.is_change_stream = true} {}

absl::StatusOr<bool> DebeziumDecoder::Decode(const Event& event, const Event* key, Record& record) {
  const Json& payload = *event.payload;
  if (IsEnvelope(payload)) return DecodeEnvelope(event, key, record);
  if (payload.is_null() || IsHeartbeat(payload) || IsTransactionMarker(payload) ||
      IsSchemaChange(payload)) {
    return false;
  }
  // Among envelopes, a bare object is a damaged event or a message key, and no row to store.
  const bool damaged = payload["after"].is_object() && payload["source"].is_object();
  if (!payload.is_object() || ((has_seen_envelope_ || damaged) && !IsFlattened(payload))) {
    return BadRow("not a Debezium event: it needs \"op\", and \"before\" or \"after\"");
  }
  const Json& table = payload["__table"];
  ChooseTable(table.is_string() ? table.text : payload["__source_table"].text);
  RETURN_IF_ERROR(IsDeleteEvent(payload) ? DecodeDelete(event, key, record)
                                         : DecodeRow(event, options_.op, record));
  return true;
}

absl::Status DebeziumDecoder::DecodeTombstone(const Event& key, Record& record) {
  ChooseTable(std::string(table_.name));
  return DecodeRow(key, Op::kDelete, record);
}

// A delete may come with no row, or with null in every field.
absl::Status DebeziumDecoder::DecodeDelete(const Event& image, const Event* key, Record& record) {
  absl::Status status = DecodeRow(image, Op::kDelete, record);
  if (status.ok() || key == nullptr) return status;
  record.change.Clear();
  return DecodeRow(*key, Op::kDelete, record).ok() ? absl::OkStatus() : status;
}

absl::StatusOr<bool> DebeziumDecoder::DecodeEnvelope(const Event& event, const Event* key,
                                                     Record& record) {
  has_seen_envelope_ = true;
  const Json& payload = *event.payload;
  const std::string_view op = payload["op"].text;
  if (op == "m") return false;
  const Json& source = payload["source"];
  const Json& table = source["table"];
  ChooseTable(table.is_string() ? table.text : "");
  if (!options_.mix_tables) RETURN_IF_ERROR(CheckOrigin(source));

  const Event before{&payload["before"], &event.schema->Field("before", 0)};
  const Event after{&payload["after"], &event.schema->Field("after", 1)};
  if (op == "t") {
    record.kind = Record::Kind::kTruncate;
    record.table = std::make_shared<const Table>(table_);
  } else if (op == "d") {
    RETURN_IF_ERROR(DecodeDelete(before, key, record));
  } else if (IsOneOf(op, {"r", "c", "u"})) {
    RETURN_IF_ERROR(DecodeRow(after, options_.op, record));
    if (op == "u" && options_.op != Op::kDelete) RETURN_IF_ERROR(AddOldKey(before, after, record));
  } else {
    return BadRow(fmt::format("the op {} is none of r, c, u, d, t and m", Show(op)));
  }
  return true;
}

void DebeziumDecoder::ChooseTable(std::string_view name) {
  if (name == table_.name && !table_.keys.empty()) return;
  table_.name = name;
  // TABLE.COLUMN is a key of that table only, and takes the place of the plain ones.
  std::vector<std::string> own;
  std::vector<std::string> plain;
  for (const std::string& wanted : WantedKeys(options_)) {
    const size_t dot = name.empty() ? std::string::npos : wanted.find('.');
    if (dot == std::string::npos) {
      plain.push_back(wanted);
    } else if (Fold(wanted.substr(0, dot)) == Fold(name)) {
      own.push_back(wanted.substr(dot + 1));
    }
  }
  table_.keys = !own.empty() ? own : !plain.empty() ? plain : WantedKeys(options_);
}

// Two tables of one name would overwrite and truncate each other's documents.
absl::Status DebeziumDecoder::CheckOrigin(const Json& source) {
  const std::string_view database = source["db"].text;
  const std::string_view schema = source["schema"].text;
  if (origins_.size() > couchdb_agent::kMaxEntities) {
    return BadRow(fmt::format("the input has more than {} tables", couchdb_agent::kMaxEntities));
  }
  const auto& [first_database, first_schema] =
      origins_.try_emplace(table_.name, database, schema).first->second;
  const auto differ = [](std::string_view a, std::string_view b) {
    return a != b && !IsOneOf(a, {"", "null"}) && !IsOneOf(b, {"", "null"});
  };
  const bool other_database = differ(database, first_database);
  if (!other_database && !differ(schema, first_schema)) return absl::OkStatus();
  return BadRow(
      fmt::format("the table {} came from {} before, and now from {}", Show(table_.name),
                  Show(other_database ? first_database : first_schema),
                  Show(other_database ? database : schema)),
      "Load each on its own with another --db, or give --mix-tables if they are one table");
}

absl::Status DebeziumDecoder::DecodeRow(const Event& image, Op op, Record& record) {
  if (image.payload->is_string()) {
    return BadRow("the event holds its row as text, as MongoDB's connector writes it",
                  "Flatten the events with ExtractNewDocumentState");
  }
  if (!image.payload->is_object()) {
    return BadRow(
        fmt::format("the event has no row in \"{}\"", op == Op::kDelete ? "before" : "after"));
  }
  ASSIGN_OR_RETURN(layout_, layouts_.Get(*image.payload, table_));
  record.table = layout_->table;
  SetOperation(op, record.change);
  v1::Row& row = *record.change.mutable_row();
  row.mutable_values()->Reserve(layout_->table->columns.size());
  size_t position = 0;
  for (const Json& member : *image.payload) {
    const Layout::Field& field = layout_->fields[position];
    const Schema& schema = image.schema->Field(member.name, position++);
    if (!field.column) continue;
    v1::Value& value = *row.add_values();
    if ((op == Op::kDelete && !field.is_key) || IsUnavailable(member)) continue;
    RETURN_IF_ERROR(InColumn(member.name, schema.Decode(member, field.type, spelling_, value)));
  }
  ASSIGN_OR_RETURN(record.key, KeyText(row, *layout_, options_));
  return absl::OkStatus();
}

// If an update changed the key, says which document it replaces.
absl::Status DebeziumDecoder::AddOldKey(const Event& before, const Event& after, Record& record) {
  if (!before.payload->is_object()) return absl::OkStatus();
  const auto for_each_column = [&](const auto& visit) {
    auto next_field = layout_->fields.begin();
    for (const Json& member : *after.payload) {
      const Layout::Field& field = *next_field++;
      if (field.column) RETURN_IF_ERROR(visit(member, field, *field.column));
    }
    return absl::OkStatus();
  };
  const auto read_old = [&](std::string_view name, const Layout::Field& field, v1::Value& out) {
    const Json& old = (*before.payload)[name];
    if (old.is_null() || IsUnavailable(old)) return absl::OkStatus();
    return InColumn(name, before.schema->Field(name).Decode(old, field.type, spelling_, out));
  };

  bool changed = false;
  RETURN_IF_ERROR(for_each_column([&](const Json& member, const Layout::Field& field, int) {
    if (field.is_key) {
      const Json& old = (*before.payload)[member.name];
      changed |= !old.is_null() && !old.text.empty() && old.text != member.text;
    }
    return absl::OkStatus();
  }));
  if (!changed) return absl::OkStatus();

  record.change.set_operation(v1::OPERATION_UPDATE);
  v1::Row& row = *record.change.mutable_row();
  v1::Row& old_row = *record.change.mutable_old_row();
  return for_each_column([&](const Json& member, const Layout::Field& field, int column) {
    v1::Value& value = *row.mutable_values(column);
    v1::Value& old_value = *old_row.add_values();
    if (field.is_key) {
      // `before` may hold only what changed.
      old_value = value;
      return read_old(member.name, field, old_value);
    }
    // The new document cannot take an unsent value from a stored one, but `before` may have it.
    return value.kind_case() == v1::Value::KIND_NOT_SET ? read_old(member.name, field, value)
                                                        : absl::OkStatus();
  });
}

}  // namespace couchsync::formats
