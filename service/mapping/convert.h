#pragma once

#include "absl/status/statusor.h"
#include "service/mapping/types.h"

namespace couchdb_agent::mapping {

// Whether a column of this type takes the value as it is.
bool Fits(const v1::Value& value, const TypeRule& rule);

// A value that does not fit, as the column's type. Refused unless the conversion is obvious and
// loses nothing.
absl::StatusOr<v1::Value> Convert(const v1::Value& value, const TypeRule& rule);

}  // namespace couchdb_agent::mapping
