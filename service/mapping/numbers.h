#pragma once

// Numbers as JSON spells them and as CouchDB keeps them: one written without a fraction or an
// exponent is an exact integer of any length, and any other is a double.

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "proto/support/json_text.h"

namespace couchdb_agent::mapping {

// Whether CouchDB takes this JSON number, and does not turn it into zero.
bool CouchCanHold(std::string_view token);

// The refusal of a number that CouchDB cannot hold.
absl::Status NumberOutOfRange();

// Appends a text that two JSON numbers share exactly when CouchDB would keep the same value.
void AppendStoredNumber(std::string_view token, std::string& out);

void AppendInteger(int64_t number, std::string& out);

// Appends the shortest digits that read back as `number`, laid out as Java does: `0.1`, `3.0`,
// `1.0E10`, `NaN`, `-Infinity`.
void AppendFloat(float number, std::string& out);
void AppendFloat(double number, std::string& out);

}  // namespace couchdb_agent::mapping
