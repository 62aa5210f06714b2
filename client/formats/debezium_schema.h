#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "client/formats/json.h"
#include "client/formats/options.h"
#include "client/formats/values.h"

namespace couchsync::formats {

// What a Kafka Connect schema says about how a value is encoded. The default says nothing, and
// values then pass as they are.
class Schema {
 public:
  Schema() = default;

  // `json` was parsed with its arrays expanded.
  explicit Schema(const Json& json, int depth = 0);

  // The schema of a struct's field. `hint` is where it is likely to be.
  const Schema& Field(std::string_view name, size_t hint = 0) const;

  // Whether any value inside differs from what its JSON spells.
  bool has_encoded_fields() const;

  // Decodes a value, as `declared` if that is not null. A failure is a row's.
  absl::Status Decode(const Json& json, const DeclaredType* declared, const Spelling& spelling,
                      v1::Value& out) const;

 private:
  enum class Shape { kAny, kScalar, kVariableDecimal, kStruct, kArray, kMap };

  absl::Status Convert(const Json& json, const DeclaredType& type, const Spelling& spelling,
                       v1::Value& out) const;
  absl::Status DecodeElements(const Json& json, const Spelling& spelling, v1::Array& array) const;
  absl::Status DecodeMembers(const Json& json, const Spelling& spelling, v1::Map& map) const;

  std::string name_;
  Shape shape_ = Shape::kAny;
  DeclaredType scalar_;
  // A struct's fields, an array's element, or a map's value and key.
  std::vector<Schema> children_;
};

// Whether `json` stands for a value that the source did not send.
bool IsUnavailable(const Json& json);

}  // namespace couchsync::formats
