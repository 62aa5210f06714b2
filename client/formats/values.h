#pragma once

// Cells and JSON values as the protocol's values. A failure is a row's.

#include <string_view>

#include "absl/status/status.h"
#include "client/formats/json.h"
#include "client/formats/numbers.h"
#include "client/formats/options.h"

namespace couchsync::formats {

struct Spelling {
  NumberStyle numbers;
  DateOrder dates = DateOrder::kUnknown;
};

Spelling SpellingOf(const Options& options, bool presume_point);

// Whether the type is text, and is stored as text.
bool IsPlainText(const DeclaredType& type);

// The column that takes the values which the functions below make for `type`.
v1::Column ColumnFor(const DeclaredType& type);

// Reads text as `type`. Unless that is text, blank text is null.
absl::Status ReadText(std::string_view text, const DeclaredType& type, const Spelling& spelling,
                      v1::Value& out);

absl::Status ReadJson(const Json& json, const DeclaredType& type, const Spelling& spelling,
                      v1::Value& out);

// Passes a JSON value on as it is.
void CopyJson(const Json& json, v1::Value& out);

// A scalar as text, with dates in ISO form. Values that an id spells alike get the same.
std::string SpellValue(const v1::Value& value);

}  // namespace couchsync::formats
