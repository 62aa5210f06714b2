#pragma once

// How the fields of an input become the columns of a change: renames, declared types and keys.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "client/formats/json.h"
#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

enum class Origin { kCsv, kDocument, kEvent };

struct Layout {
  struct Field {
    // Its position among the table's columns; none if it is left out.
    std::optional<int> column;
    // Points into the options.
    const DeclaredType* type = nullptr;
    bool is_key = false;
  };

  std::shared_ptr<const Table> table;
  // In the input's order.
  std::vector<Field> fields;
  // The positions of the key's columns.
  std::vector<int> keys;
};

// The key columns that the options ask for.
std::vector<std::string> WantedKeys(const Options& options);

// The names after the options' renames, as views into either.
std::vector<std::string_view> Renamed(std::span<const std::string_view> names,
                                      const Options& options);

// The position of the field that a user calls `wanted`, by its new name or its old one.
std::optional<size_t> FindField(std::span<const std::string_view> names,
                                std::span<const std::string_view> renamed, std::string_view wanted);

absl::Status MissingKey(std::string_view key, std::span<const std::string_view> names);

// Lays out rows with these field names. `table` brings the name and the wanted keys. A failure is
// a row's.
absl::StatusOr<Layout> MakeLayout(std::span<const std::string_view> names, Table table,
                                  Origin origin, const Options& options);

// The layouts of JSON objects, whose members may differ from one to the next.
class LayoutCache {
 public:
  LayoutCache(const Options& options, Origin origin) : options_(options), origin_(origin) {}

  // The result lasts until the next call.
  absl::StatusOr<const Layout*> Get(const Json& object, const Table& table);

 private:
  const Options& options_;
  const Origin origin_;
  absl::flat_hash_map<std::string, Layout> layouts_;
  std::string shape_;
  size_t bytes_ = 0;
};

// The text of Record::key, or a refusal if a value of the key is missing, null or empty.
absl::StatusOr<std::string> KeyText(const v1::Row& row, const Layout& layout,
                                    const Options& options);

// Makes `change` do what --op says.
void SetOperation(Op op, v1::Change& change);

}  // namespace couchsync::formats
