#include "client/formats/refusal.h"

#include <fmt/format.h>

#include "absl/strings/cord.h"
#include "client/formats/text.h"
#include "proto/support/error.h"

namespace couchsync::formats {
namespace {

constexpr char kRefusalPayload[] = "couchsync/refusal";

// The payload is the code in one byte, then the remedy.
absl::Status Fault(v1::RefusalCode code, std::string_view reason, std::string_view remedy) {
  absl::Status status = absl::InvalidArgumentError({reason.data(), reason.size()});
  status.SetPayload(kRefusalPayload, absl::Cord(static_cast<char>(code) + std::string(remedy)));
  return status;
}

Record AsRefusal(const absl::Status& status) {
  Record record;
  Refuse(status, record);
  return record;
}

}  // namespace

absl::Status BadRow(std::string_view reason, std::string_view remedy) {
  return Fault(v1::REFUSAL_CODE_INVALID_DOCUMENT, reason, remedy);
}

absl::Status BadKey(std::string_view reason, std::string_view remedy) {
  return Fault(v1::REFUSAL_CODE_INVALID_KEY, reason, remedy);
}

absl::Status BadValue(std::string_view reason, std::string_view remedy) {
  return Fault(v1::REFUSAL_CODE_INVALID_VALUE, reason, remedy);
}

absl::Status TooLarge() {
  return Fault(v1::REFUSAL_CODE_TOO_LARGE,
               fmt::format("the row is larger than {} MiB", kMaxRecordBytes >> 20),
               "Shorten or split it in the original input");
}

absl::Status EmptyKey(std::string_view name) {
  return BadKey(fmt::format("the key {} is empty or null", Show(name)));
}

absl::Status NotUtf8() {
  return BadRow("the text is not UTF-8",
                "Name the file's encoding, as in --encoding windows-1252, or save it as UTF-8");
}

absl::Status InColumn(std::string_view column, const absl::Status& status) {
  if (status.ok()) return status;
  const Record refusal = AsRefusal(status);
  return Fault(refusal.code, fmt::format("column {}: {}", Show(column), refusal.reason),
               refusal.remedy);
}

absl::Status ForAllRows(int64_t line, const absl::Status& status) {
  return absl::InvalidArgumentError(
      fmt::format("line {}: {}", line, ReasonWithRemedy(AsRefusal(status))));
}

void Refuse(const absl::Status& status, Record& record) {
  record.kind = Record::Kind::kRefused;
  record.change.Clear();
  record.code = v1::REFUSAL_CODE_INVALID_DOCUMENT;
  record.reason = couchdb_agent::Message(status);
  if (const auto payload = status.GetPayload(kRefusalPayload)) {
    const std::string bytes(*payload);
    record.code = static_cast<v1::RefusalCode>(bytes.front());
    record.remedy = bytes.substr(1);
  }
}

std::string ReasonWithRemedy(const Record& record) {
  if (record.remedy.empty()) return record.reason;
  std::string_view reason = record.reason;
  ConsumeSuffix(reason, ".");
  return fmt::format("{}. {}", reason, record.remedy);
}

bool Outcome(const absl::StatusOr<bool>& decoded, Record& record) {
  if (!decoded.ok()) Refuse(decoded.status(), record);
  return decoded.value_or(true);
}

void Reset(int64_t line, Record& record) {
  record.kind = Record::Kind::kChange;
  record.line = line;
  record.table = nullptr;
  record.change.Clear();
  record.key.clear();
  record.original.clear();
  record.is_dead_letter = false;
  record.code = v1::REFUSAL_CODE_UNSPECIFIED;
  record.reason.clear();
  record.remedy.clear();
}

}  // namespace couchsync::formats
