#include "client/formats/layout.h"

#include <fmt/format.h>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "client/formats/values.h"
#include "proto/support/export_metadata.h"
#include "proto/support/limits.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

constexpr size_t kMaxCachedShapeBytes = 256 << 10;

// A name such as #3 is a position, which is how a column with no name of its own is addressed.
std::optional<size_t> FindRenamed(std::span<const std::string_view> names, std::string_view old) {
  if (const auto found = FindName(names, old)) return found;
  const size_t position = ConsumePrefix(old, "#") ? ToNumber<size_t>(old).value_or(0) : 0;
  if (position == 0 || position > names.size()) return std::nullopt;
  return position - 1;
}

// What Debezium adds to a flattened record.
bool IsEventMetadata(std::string_view name) {
  return ConsumePrefix(name, "__") &&
         (IsOneOf(name, {"op", "deleted", "table", "db", "schema", "name", "connector", "snapshot",
                         "ts_ms", "ts_us", "ts_ns", "lsn", "txId"}) ||
          name.starts_with("source_") || name.starts_with("transaction_") ||
          name.starts_with("dbz__"));
}

bool IsLeftOut(std::string_view name, Origin origin) {
  if (origin == Origin::kEvent) return IsEventMetadata(name);
  if (origin == Origin::kCsv) return name == "_rev" || name.empty();
  // The decoder checks that these two hold nothing that would be lost.
  return couchdb_agent::IsExportMetadata(name) || IsOneOf(name, {"_deleted", "_attachments"});
}

// The start that a rename such as _*=* takes off every name that has it.
std::optional<std::string_view> DroppedPrefix(std::string_view old_name,
                                              std::string_view new_name) {
  if (new_name != "*" || !ConsumeSuffix(old_name, "*")) return std::nullopt;
  return old_name;
}

// What means something to CouchDB or Debezium is renamed only by its whole name.
bool LosesPrefix(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && name != prefix && name != "_id" &&
         !IsLeftOut(name, Origin::kDocument) && !IsLeftOut(name, Origin::kEvent);
}

absl::Status CheckNotReserved(std::span<const std::string_view> names, Origin origin) {
  std::vector<std::string_view> reserved;
  for (const std::string_view name : names) {
    if (name.starts_with('_') && name != "_id" && !IsLeftOut(name, origin)) {
      reserved.push_back(name);
    }
  }
  if (reserved.empty()) return absl::OkStatus();
  const std::string_view first = reserved.front();
  const std::string_view bare = first.substr(std::min(first.find_first_not_of('_'), first.size()));
  return BadRow(
      fmt::format("CouchDB reserves names that start with _: {}", ShowAll(reserved)),
      fmt::format(
          "Give each another name, as in --rename {}, or drop the _ from all with --rename '_*=*'",
          Show(fmt::format("{}={}", first, bare.empty() ? "field" : bare))));
}

// In a table every row has every column, so a name that matches none is a slip.
absl::Status CheckOptionsMatch(std::span<const std::string_view> names,
                               std::span<const std::string_view> renamed, const Options& options) {
  const auto unknown = [&](std::string_view flag, std::string_view name) {
    return BadRow(fmt::format("{} names {}, which is not a column", flag, Show(name)),
                  fmt::format("The columns are {}", ShowAll(names)));
  };
  for (const auto& [old_name, new_name] : options.renames) {
    if (!DroppedPrefix(old_name, new_name) && !FindRenamed(names, old_name)) {
      return unknown("--rename", old_name);
    }
  }
  for (const DeclaredType& type : options.types) {
    if (!FindField(names, renamed, type.column.name()))
      return unknown("--type", type.column.name());
  }
  return absl::OkStatus();
}

absl::Status AddColumns(std::span<const std::string_view> names, Origin origin, Layout& layout,
                        Table& table) {
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (size_t i = 0; i < names.size(); ++i) {
    if (IsLeftOut(names[i], origin)) continue;
    if (const auto [first, added] = positions.emplace(names[i], i); !added) {
      return BadRow(fmt::format("columns {} and {} are both named {}", first->second + 1, i + 1,
                                Show(names[i])),
                    fmt::format("Give one another name, as in --rename '#{}=NAME'", i + 1));
    }
    Layout::Field& field = layout.fields[i];
    field.column = table.columns.size();
    v1::Column& column = *table.columns.Add();
    if (field.type != nullptr) column = ColumnFor(*field.type);
    column.set_name(std::string(names[i]));
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<std::string> WantedKeys(const Options& options) {
  return options.keys.empty() ? std::vector<std::string>{"_id"} : options.keys;
}

std::vector<std::string_view> Renamed(std::span<const std::string_view> names,
                                      const Options& options) {
  std::vector<std::string_view> renamed(names.begin(), names.end());
  for (const auto& [old_name, new_name] : options.renames) {
    const auto prefix = DroppedPrefix(old_name, new_name);
    for (size_t i = 0; prefix && i < names.size(); ++i) {
      if (LosesPrefix(names[i], *prefix)) renamed[i] = names[i].substr(prefix->size());
    }
  }
  // A rename by name wins over a pattern.
  for (const auto& [old_name, new_name] : options.renames) {
    if (DroppedPrefix(old_name, new_name)) continue;
    if (const auto position = FindRenamed(names, old_name)) renamed[*position] = new_name;
  }
  return renamed;
}

std::optional<size_t> FindField(std::span<const std::string_view> names,
                                std::span<const std::string_view> renamed,
                                std::string_view wanted) {
  const auto found = FindName(renamed, wanted);
  return found ? found : FindName(names, wanted);
}

absl::Status MissingKey(std::string_view key, std::span<const std::string_view> names) {
  return BadKey(fmt::format("the key {} is missing; the row has {}", Show(key),
                            names.empty() ? "no fields" : ShowAll(names)),
                "Name what identifies a row with --key");
}

absl::StatusOr<Layout> MakeLayout(std::span<const std::string_view> names, Table table,
                                  Origin origin, const Options& options) {
  if (names.size() > couchdb_agent::kMaxColumns) {
    return BadRow(fmt::format("there are more than {} columns", couchdb_agent::kMaxColumns),
                  "Split the table");
  }
  const std::vector<std::string_view> renamed = Renamed(names, options);
  RETURN_IF_ERROR(CheckNotReserved(renamed, origin));
  if (origin == Origin::kCsv) RETURN_IF_ERROR(CheckOptionsMatch(names, renamed, options));

  Layout layout;
  layout.fields.resize(names.size());
  for (const DeclaredType& type : options.types) {
    if (const auto position = FindField(names, renamed, type.column.name())) {
      layout.fields[*position].type = &type;
    }
  }
  RETURN_IF_ERROR(AddColumns(renamed, origin, layout, table));
  for (std::string& key : table.keys) {
    const auto position = FindField(names, renamed, key);
    if (!position) return MissingKey(key, names);
    Layout::Field& field = layout.fields[*position];
    if (!field.column) return MissingKey(key, names);
    field.is_key = true;
    layout.keys.push_back(*field.column);
    key = renamed[*position];
  }
  layout.table = std::make_shared<const Table>(std::move(table));
  return layout;
}

absl::StatusOr<const Layout*> LayoutCache::Get(const Json& object, const Table& table) {
  // UTF-8 never holds these two bytes.
  shape_.assign(table.name).push_back('\xff');
  for (const std::string& key : table.keys) shape_.append(key).push_back('\xfe');
  for (const Json& member : object) shape_.append(member.name).push_back('\xff');
  if (const auto known = layouts_.find(shape_); known != layouts_.end()) return &known->second;

  ASSIGN_OR_RETURN(Layout layout, MakeLayout(object.Names(), table, origin_, options_));
  bytes_ += shape_.size();
  if (bytes_ > kMaxCachedShapeBytes) {
    layouts_.clear();
    bytes_ = shape_.size();
  }
  return &layouts_.emplace(shape_, std::move(layout)).first->second;
}

absl::StatusOr<std::string> KeyText(const v1::Row& row, const Layout& layout,
                                    const Options& options) {
  std::string key;
  for (const int column : layout.keys) {
    const std::string part = SpellValue(row.values(column));
    if (part.empty()) return EmptyKey(layout.table->columns[column].name());
    if (!key.empty()) key += options.key_separator;
    key += part;
  }
  return key;
}

void SetOperation(Op op, v1::Change& change) {
  change.set_operation(op == Op::kInsert   ? v1::OPERATION_INSERT
                       : op == Op::kDelete ? v1::OPERATION_DELETE
                                           : v1::OPERATION_UPSERT);
  change.set_partial(op == Op::kMerge);
}

}  // namespace couchsync::formats
