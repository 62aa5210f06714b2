#pragma once

// A fault of one row travels as a status that carries its code and remedy. Any other failed status
// is a fault of the whole input.

#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/record.h"

namespace couchsync::formats {

absl::Status BadRow(std::string_view reason, std::string_view remedy = {});
absl::Status BadKey(std::string_view reason, std::string_view remedy = {});
absl::Status BadValue(std::string_view reason, std::string_view remedy = {});
absl::Status TooLarge();
absl::Status EmptyKey(std::string_view name);
absl::Status NotUtf8();

// Says of a failure that it concerns this column.
absl::Status InColumn(std::string_view column, const absl::Status& status);

// Turns a row's fault into one that ends the input, where every row would share it.
absl::Status ForAllRows(int64_t line, const absl::Status& status);

// Makes `record` a refusal for the fault that `status` carries.
void Refuse(const absl::Status& status, Record& record);

// The reason of a refused record, and then its remedy if it has one.
std::string ReasonWithRemedy(const Record& record);

// Whether `record` is to be passed on: as it was decoded, or as the refusal that a fault makes it.
bool Outcome(const absl::StatusOr<bool>& decoded, Record& record);

// Empties a record that is about to be overwritten.
void Reset(int64_t line, Record& record);

}  // namespace couchsync::formats
