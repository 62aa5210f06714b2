#include "client/formats/options.h"

#include <fmt/format.h>

#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

template <typename Meaning>
struct Word {
  // The first is the one that messages offer.
  std::vector<std::string_view> spellings;
  Meaning meaning;
};

template <typename Meaning>
absl::StatusOr<Meaning> LookUp(std::string_view what, std::string_view word,
                               const std::vector<Word<Meaning>>& words) {
  std::string offered;
  for (const auto& [spellings, meaning] : words) {
    for (const std::string_view spelling : spellings) {
      if (Fold(spelling) == Fold(word)) return meaning;
    }
    offered += fmt::format("{}{}", offered.empty() ? "" : ", ", spellings.front());
  }
  return absl::InvalidArgumentError(
      fmt::format("{} is not {}. Use one of: {}", Show(word), what, offered));
}

struct TypeMeaning {
  v1::DataType type;
  v1::TargetType target = v1::TARGET_TYPE_UNSPECIFIED;
  int64_t ticks_per_second = 0;
};

absl::StatusOr<TypeMeaning> ParseTypeWord(std::string_view word) {
  constexpr v1::TargetType kUsual = v1::TARGET_TYPE_UNSPECIFIED;
  constexpr v1::DataType kDateTime = v1::DATA_TYPE_LOCAL_DATE_TIME;
  constexpr v1::DataType kTime = v1::DATA_TYPE_LOCAL_TIME;
  return LookUp<TypeMeaning>(
      "a type", word,
      {{{"text", "string"}, {v1::DATA_TYPE_STRING}},
       {{"integer", "int", "long", "bigint", "short"}, {v1::DATA_TYPE_LONG}},
       {{"number"}, {v1::DATA_TYPE_BIG_DECIMAL, v1::TARGET_TYPE_NUMBER}},
       {{"double", "float"}, {v1::DATA_TYPE_DOUBLE}},
       {{"decimal", "big_decimal", "numeric"}, {v1::DATA_TYPE_BIG_DECIMAL}},
       {{"boolean", "bool"}, {v1::DATA_TYPE_BOOLEAN}},
       {{"date", "local_date"}, {v1::DATA_TYPE_LOCAL_DATE}},
       {{"time", "local_time"}, {kTime}},
       {{"timetz", "offset_time"}, {v1::DATA_TYPE_OFFSET_TIME}},
       {{"datetime", "timestamp", "local_date_time"}, {kDateTime}},
       {{"timestamptz", "offset_date_time"}, {v1::DATA_TYPE_OFFSET_DATE_TIME}},
       {{"json", "array", "map", "object"}, {v1::DATA_TYPE_STRING, v1::TARGET_TYPE_JSON}},
       {{"base64", "bytes", "byte_array"}, {v1::DATA_TYPE_BYTE_ARRAY}},
       {{"timestamp-s"}, {kDateTime, kUsual, 1}},
       {{"timestamp-ms"}, {kDateTime, kUsual, 1'000}},
       {{"timestamp-us", "MicroTimestamp"}, {kDateTime, kUsual, 1'000'000}},
       {{"timestamp-ns", "NanoTimestamp"}, {kDateTime, kUsual, 1'000'000'000}},
       {{"time-ms"}, {kTime, kUsual, 1'000}},
       {{"time-us", "MicroTime"}, {kTime, kUsual, 1'000'000}},
       {{"time-ns", "NanoTime"}, {kTime, kUsual, 1'000'000'000}}});
}

absl::StatusOr<v1::TargetType> ParseTargetWord(std::string_view word) {
  return LookUp<v1::TargetType>("a JSON shape", word,
                                {{{"string", "text"}, v1::TARGET_TYPE_STRING},
                                 {{"number"}, v1::TARGET_TYPE_NUMBER},
                                 {{"integer"}, v1::TARGET_TYPE_INTEGER},
                                 {{"json"}, v1::TARGET_TYPE_JSON},
                                 {{"epoch_millis"}, v1::TARGET_TYPE_EPOCH_MILLIS}});
}

}  // namespace

absl::StatusOr<Format> ParseFormat(std::string_view word) {
  return LookUp<Format>("a format", word,
                        {{{"csv"}, Format::kCsv},
                         {{"tsv", "tab"}, Format::kTsv},
                         {{"json"}, Format::kJson},
                         {{"jsonl", "ndjson", "jsonlines"}, Format::kJsonLines},
                         {{"debezium"}, Format::kDebezium},
                         {{"auto"}, Format::kAuto}});
}

absl::StatusOr<Op> ParseOp(std::string_view word) {
  return LookUp<Op>("an operation", word,
                    {{{"upsert"}, Op::kUpsert},
                     {{"insert"}, Op::kInsert},
                     {{"merge"}, Op::kMerge},
                     {{"delete"}, Op::kDelete}});
}

absl::StatusOr<DateOrder> ParseDateOrder(std::string_view word) {
  return LookUp<DateOrder>("a date order", word,
                           {{{"dmy", "day-first"}, DateOrder::kDayFirst},
                            {{"mdy", "month-first"}, DateOrder::kMonthFirst}});
}

absl::StatusOr<Quoting> ParseQuoting(std::string_view word) {
  return LookUp<Quoting>("a way of quoting", word,
                         {{{"csv"}, Quoting::kCsv}, {{"none"}, Quoting::kNone}});
}

absl::StatusOr<char> ParseDecimalMark(std::string_view word) {
  return LookUp<char>("a decimal mark", word,
                      {{{"point", ".", "dot"}, '.'}, {{"comma", ","}, ','}});
}

absl::StatusOr<char> ParseDelimiter(std::string_view word) {
  if (word.size() == 1 && IsUtf8(word) && !IsOneOf(word, {"\"", "\n", "\r"})) return word.front();
  return LookUp<char>("a delimiter of one ASCII character", word,
                      {{{"comma"}, ','},
                       {{"semicolon"}, ';'},
                       {{"tab", "\\t"}, '\t'},
                       {{"pipe"}, '|'},
                       {{"space"}, ' '}});
}

absl::StatusOr<DeclaredType> ParseTypeDeclaration(std::string_view declaration) {
  const size_t equals = declaration.rfind('=');
  if (equals == 0 || equals == std::string_view::npos || !IsUtf8(declaration)) {
    return absl::InvalidArgumentError(
        fmt::format("{} is not COLUMN=TYPE, as in born=date", Show(declaration)));
  }
  DeclaredType declared;
  declared.column.set_name(std::string(declaration.substr(0, equals)));
  std::string_view word = declaration.substr(equals + 1);
  if (const size_t colon = word.find(':'); colon != std::string_view::npos) {
    ASSIGN_OR_RETURN(const v1::TargetType target, ParseTargetWord(word.substr(colon + 1)));
    declared.column.set_target_type(target);
    word = word.substr(0, colon);
  }
  if (std::string_view scale = word;
      ConsumePrefix(scale, "base64-decimal(") && ConsumeSuffix(scale, ")")) {
    declared.scale = ToNumber<int16_t>(scale);
    if (declared.scale) word = "decimal";
  }
  ASSIGN_OR_RETURN(const TypeMeaning meaning, ParseTypeWord(word));
  declared.column.set_type(meaning.type);
  if (declared.column.target_type() == v1::TARGET_TYPE_UNSPECIFIED) {
    declared.column.set_target_type(meaning.target);
  }
  declared.ticks_per_second = meaning.ticks_per_second;
  return declared;
}

absl::StatusOr<std::pair<std::string, std::string>> ParseRename(std::string_view rename) {
  const size_t equals = rename.rfind('=');
  if (equals == 0 || equals == std::string_view::npos || equals + 1 == rename.size() ||
      !IsUtf8(rename)) {
    return absl::InvalidArgumentError(
        fmt::format("{} is not OLD=NEW, as in _bit1=bit1", Show(rename)));
  }
  return std::pair(std::string(rename.substr(0, equals)), std::string(rename.substr(equals + 1)));
}

}  // namespace couchsync::formats
