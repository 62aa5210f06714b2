#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace couchsync::formats {

// A JSON value that keeps its text, so that no number loses a digit. Iterating gives the members
// or elements. It lives in a JsonParser, with its descendants right behind it.
struct Json {
  enum class Type : uint8_t { kNull, kBoolean, kNumber, kString, kArray, kObject };

  struct Iterator {
    const Json& operator*() const { return *node; }
    void operator++() { node += node->nodes; }
    bool operator==(const Iterator&) const = default;
    const Json* node;
  };

  Iterator begin() const { return {this + 1}; }
  Iterator end() const { return {this + nodes}; }
  size_t size() const { return children; }

  bool is_null() const { return type == Type::kNull; }
  bool is_number() const { return type == Type::kNumber; }
  bool is_string() const { return type == Type::kString; }
  bool is_array() const { return type == Type::kArray; }
  bool is_object() const { return type == Type::kObject; }

  // The last member with this name, or else a null that does not exist.
  const Json& operator[](std::string_view member) const;
  bool exists() const { return !raw.empty(); }

  // The names of the members.
  std::vector<std::string_view> Names() const;

  Type type = Type::kNull;
  uint32_t nodes = 1;
  uint32_t children = 0;
  // Of a member.
  std::string_view name;
  // As the input spells it.
  std::string_view raw;
  // A string's content; otherwise the same as `raw`.
  std::string_view text;
};

// For one thread at a time.
class JsonParser {
 public:
  // Whether the elements of arrays become nodes. They are checked either way.
  enum class Arrays { kOpaque, kExpanded };

  JsonParser();
  ~JsonParser();

  // Checks one value, UTF-8 included. The result lasts until the next call; a failure is a row's.
  absl::StatusOr<const Json*> Parse(std::string_view text, Arrays arrays = Arrays::kOpaque);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync::formats
