#pragma once

// How an input is read, and the words in which users say so. Messages name each option by the flag
// that stands beside it here.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "couchdb/agent/v1/data.pb.h"

namespace couchsync::formats {

namespace v1 = ::couchdb::agent::v1;

// The largest row or event that is read: with its framing it still fits a message to the agent.
inline constexpr size_t kMaxRecordBytes = size_t{15} << 20;

enum class Format { kAuto, kCsv, kTsv, kJson, kJsonLines, kDebezium };
enum class Op { kUpsert, kInsert, kMerge, kDelete };
enum class Quoting { kUnknown, kCsv, kNone };
enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// What a column holds.
struct DeclaredType {
  v1::Column column;
  // Not zero for a time that is given as a count since 1970, or since midnight.
  int64_t ticks_per_second = 0;
  // Set for a decimal that is given as Kafka Connect encodes it, in base64.
  std::optional<int> scale;
};

// In `keys` and `types` a renamed column goes by either of its names.
struct Options {
  Format format = Format::kAuto;                             // --format
  Op op = Op::kUpsert;                                       // --op; events carry their own
  std::vector<std::string> keys;                             // --key; none means `_id`
  std::string key_separator = "::";                          // joins Record::key
  std::vector<std::pair<std::string, std::string>> renames;  // --rename OLD=NEW
  std::vector<DeclaredType> types;                           // --type COLUMN=TYPE
  DateOrder date_order = DateOrder::kUnknown;                // --date-order dmy|mdy
  std::optional<char> decimal_mark;                          // --decimal-mark . or ,
  std::vector<std::string> nulls;                            // --null TEXT: CSV cells that are null
  std::optional<char> delimiter;                             // --delimiter
  Quoting quoting = Quoting::kUnknown;                       // --quoting csv|none
  std::optional<int> header_line;                            // --header-line N, from 1
  std::string encoding;                                      // --encoding, as iconv names it
  bool verbatim = false;    // --verbatim: events, feed lines, exports and totals are plain rows
  bool mix_tables = false;  // --mix-tables: tables of one name in several schemas are one
};

// Each of these refuses a wrong word with a message that lists the right ones.
absl::StatusOr<Format> ParseFormat(std::string_view word);
absl::StatusOr<Op> ParseOp(std::string_view word);
absl::StatusOr<DateOrder> ParseDateOrder(std::string_view word);
absl::StatusOr<Quoting> ParseQuoting(std::string_view word);
absl::StatusOr<char> ParseDecimalMark(std::string_view word);
absl::StatusOr<char> ParseDelimiter(std::string_view word);

// Reads COLUMN=TYPE or COLUMN=TYPE:TARGET, such as `born=date` or `price=decimal:number`.
absl::StatusOr<DeclaredType> ParseTypeDeclaration(std::string_view declaration);

// Reads OLD=NEW.
absl::StatusOr<std::pair<std::string, std::string>> ParseRename(std::string_view rename);

}  // namespace couchsync::formats
