#pragma once

// Dates and times in the proleptic Gregorian calendar, for years of up to nine digits.

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/data.pb.h"
#include "proto/support/error.h"

namespace couchdb_agent::mapping {

// Appends the ISO 8601 text of a value of any of the five date and time kinds. It always has
// seconds, a fraction of 3, 6 or 9 digits unless that is zero, and `Z` for a zero offset.
absl::Status AppendIsoText(const v1::Value& value, std::string& out);

// The milliseconds since 1970, rounded down, of a date or a date and time; with no offset, as UTC.
absl::StatusOr<int64_t> EpochMillis(const v1::Value& value);

// The start of a day, counted from 1970-01-01, in seconds.
absl::StatusOr<int64_t> MidnightOf(int64_t days);

}  // namespace couchdb_agent::mapping
