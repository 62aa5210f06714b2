#include "tests/benchmark/rows.h"

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <span>

#include "absl/time/time.h"

namespace couchdb_agent::bench {
namespace {

// SplitMix64: seeding costs nothing, and different seeds give different first numbers.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }
  int64_t Below(uint64_t bound) { return static_cast<int64_t>(Next() % bound); }

 private:
  uint64_t state_;
};

std::string Prose(Dice& dice, size_t length) {
  constexpr int kWordBits = 13;
  static const std::vector<std::string> kWords = [] {
    constexpr std::string_view kLetters = "eeeeetttaaaooiinnsshhrrddllcumwfgypbvk";
    Dice letters(0);
    std::vector<std::string> words(1 << kWordBits);
    for (std::string& word : words) {
      for (int64_t i = 2 + letters.Below(8); i > 0; --i) {
        word += kLetters[letters.Below(kLetters.size())];
      }
    }
    return words;
  }();
  std::string text;
  while (text.size() < length) {
    if (!text.empty()) text += ' ';
    text += kWords[dice.Below(2 << dice.Below(kWordBits))];
  }
  return text;
}

struct Field {
  const char* name;
  v1::DataType type;
  // Of a text. 0 makes a random token.
  size_t length = 0;
};

// A patch has the first three after the id, and a small row the first four.
constexpr auto kFields = std::to_array<Field>({
    {"_id", v1::DATA_TYPE_STRING},
    {"status", v1::DATA_TYPE_STRING, 4},
    {"total", v1::DATA_TYPE_BIG_DECIMAL},
    {"customer", v1::DATA_TYPE_LONG},
    {"paid", v1::DATA_TYPE_BOOLEAN},
    {"placed_at", v1::DATA_TYPE_OFFSET_DATE_TIME},
    {"due_on", v1::DATA_TYPE_LOCAL_DATE},
    {"weight", v1::DATA_TYPE_DOUBLE},
    {"payment", v1::DATA_TYPE_STRING},
    {"tracking", v1::DATA_TYPE_STRING},
    {"name", v1::DATA_TYPE_STRING, 16},
    {"street", v1::DATA_TYPE_STRING, 28},
    {"city", v1::DATA_TYPE_STRING, 8},
    {"items", v1::DATA_TYPE_ARRAY},
    {"notes", v1::DATA_TYPE_STRING, 465},
    {"contract", v1::DATA_TYPE_STRING, 99'000},
});
constexpr size_t kPatchFields = 4;

std::span<const Field> FieldsOf(Size size) {
  constexpr std::array<size_t, 3> kCounts = {5, kFields.size() - 1, kFields.size()};
  return std::span(kFields).first(kCounts[static_cast<size_t>(size)]);
}

void Roll(const Field& field, Dice& dice, v1::Value& value) {
  switch (field.type) {
    case v1::DATA_TYPE_BIG_DECIMAL: {
      const int64_t cents = dice.Below(1'000'000);
      return value.set_decimal(fmt::format("{}.{:02}", cents / 100, cents % 100));
    }
    case v1::DATA_TYPE_LONG:
      return value.set_integer(dice.Below(1'000'000'000));
    case v1::DATA_TYPE_BOOLEAN:
      return value.set_boolean(dice.Below(2) == 0);
    case v1::DATA_TYPE_OFFSET_DATE_TIME:
      return value.mutable_offset_date_time()->set_seconds(1'600'000'000 + dice.Below(200'000'000));
    case v1::DATA_TYPE_LOCAL_DATE:
      return value.set_date(19'000 + dice.Below(2000));
    case v1::DATA_TYPE_DOUBLE:
      return value.set_float64(static_cast<double>(dice.Below(100'000)) / 1000);
    case v1::DATA_TYPE_ARRAY:
      for (int i = 0; i < 4; ++i)
        value.mutable_array()->add_values()->set_integer(dice.Below(99'999));
      return;
    default:
      if (field.length > 0) return value.set_text(Prose(dice, field.length));
      value.set_text(fmt::format("{:016x}", dice.Next()));
      value.mutable_text()->append(fmt::format("{:016x}", dice.Next()));
  }
}

// Written apart from the agent's mapping, which the benchmark's check would otherwise trust.
Json ValueAsJson(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kDecimal:
      return value.decimal();
    case v1::Value::kInteger:
      return value.integer();
    case v1::Value::kBoolean:
      return value.boolean();
    case v1::Value::kOffsetDateTime:
      return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                              absl::FromUnixSeconds(value.offset_date_time().seconds()),
                              absl::UTCTimeZone());
    case v1::Value::kDate:
      return absl::FormatCivilTime(absl::CivilDay(1970) + value.date());
    case v1::Value::kFloat64:
      return value.float64();
    case v1::Value::kArray: {
      Json array = Json::array();
      for (const v1::Value& element : value.array().values()) array.push_back(ValueAsJson(element));
      return array;
    }
    default:
      return value.text();
  }
}

}  // namespace

std::string Table::Id(int key) const {
  return ascending ? fmt::format("{:016}", key) : fmt::format("{:016x}", Dice(key).Next());
}

std::vector<v1::Column> Table::Columns() const {
  std::vector<v1::Column> columns;
  for (const Field& field : FieldsOf(size)) {
    columns.emplace_back().set_name(field.name);
    columns.back().set_type(field.type);
  }
  return columns;
}

v1::Row Table::Row(int key, int version, Part part) const {
  const std::span<const Field> fields = FieldsOf(size);
  const size_t present = part == Part::kWhole   ? fields.size()
                         : part == Part::kPatch ? kPatchFields
                                                : 1;
  Dice dice(Dice(static_cast<uint64_t>(version + 1) << 32 | key).Next());
  v1::Row row;
  row.add_values()->set_text(Id(key));
  for (size_t i = 1; i < fields.size(); ++i) {
    v1::Value& value = *row.add_values();
    if (i < present) Roll(fields[i], dice, value);
  }
  return row;
}

Json Table::Document(int key, int version, Part part) const {
  const v1::Row row = Row(key, version, part);
  Json document;
  for (int i = 0; i < row.values_size(); ++i) {
    if (row.values(i).kind_case() != v1::Value::KIND_NOT_SET) {
      document[kFields[i].name] = ValueAsJson(row.values(i));
    }
  }
  return document;
}

}  // namespace couchdb_agent::bench
