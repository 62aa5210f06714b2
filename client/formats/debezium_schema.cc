#include "client/formats/debezium_schema.h"

#include <fmt/format.h>

#include <array>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "client/formats/times.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

// Protocol Buffers reads messages 100 deep, and a level here takes up to four. Deeper values pass
// as JSON text.
constexpr int kMaxSchemaDepth = 20;

constexpr std::string_view kUnavailable = "__debezium_unavailable_value";
constexpr std::string_view kUnavailableBase64 = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==";
constexpr std::string_view kUnavailableUrlSafe = "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ";
constexpr std::string_view kUnavailableHex =
    "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565";
// The name-based UUID of those bytes.
constexpr std::string_view kUnavailableUuid = "b68a35a7-17ad-35b3-af2a-ae46edb4545a";
constexpr std::string_view kUnavailableHstore =
    R"({"__debezium_unavailable_value":"__debezium_unavailable_value"})";

// PostgreSQL's infinite dates overflow on their way to 32 bits: they arrive as these two counts.
constexpr int64_t kInfiniteDays = -2'147'472'692;
constexpr int64_t kNegativeInfiniteDays = -2'147'472'691;

struct Encoding {
  std::string_view name;
  v1::DataType type;
  int64_t ticks_per_second = 0;
};

// By logical name, or else by Connect's own type. The others are fine as JSON has them.
constexpr auto kEncodings = std::to_array<Encoding>({
    {"org.apache.kafka.connect.data.Decimal", v1::DATA_TYPE_BIG_DECIMAL},
    {"org.apache.kafka.connect.data.Date", v1::DATA_TYPE_LOCAL_DATE},
    {"org.apache.kafka.connect.data.Time", v1::DATA_TYPE_LOCAL_TIME, 1'000},
    {"org.apache.kafka.connect.data.Timestamp", v1::DATA_TYPE_LOCAL_DATE_TIME, 1'000},
    {"io.debezium.time.Date", v1::DATA_TYPE_LOCAL_DATE},
    {"io.debezium.time.Time", v1::DATA_TYPE_LOCAL_TIME, 1'000},
    {"io.debezium.time.MicroTime", v1::DATA_TYPE_LOCAL_TIME, 1'000'000},
    {"io.debezium.time.NanoTime", v1::DATA_TYPE_LOCAL_TIME, kNanosPerSecond},
    {"io.debezium.time.Timestamp", v1::DATA_TYPE_LOCAL_DATE_TIME, 1'000},
    {"io.debezium.time.MicroTimestamp", v1::DATA_TYPE_LOCAL_DATE_TIME, 1'000'000},
    {"io.debezium.time.NanoTimestamp", v1::DATA_TYPE_LOCAL_DATE_TIME, kNanosPerSecond},
    {"io.debezium.time.ZonedTime", v1::DATA_TYPE_OFFSET_TIME},
    {"io.debezium.time.ZonedTimestamp", v1::DATA_TYPE_OFFSET_DATE_TIME},
    {"bytes", v1::DATA_TYPE_BYTE_ARRAY},
    {"float", v1::DATA_TYPE_FLOAT},
    {"double", v1::DATA_TYPE_DOUBLE},
});

const Encoding* FindEncoding(const Json& schema) {
  for (const std::string_view name : {schema["name"].text, schema["type"].text}) {
    const auto* found = std::ranges::find(kEncodings, name, &Encoding::name);
    if (found != kEncodings.end()) return found;
  }
  return nullptr;
}

void SetDays(int64_t days, v1::Value& out) {
  if (days == kInfiniteDays || days == INT32_MAX) {
    out.set_text("infinity");
  } else if (days == kNegativeInfiniteDays || days == INT32_MIN) {
    out.set_text("-infinity");
  } else {
    out.set_date(days);
  }
}

absl::Status DecodeVariableDecimal(const Json& json, v1::Value& out) {
  DeclaredType type;
  type.column.set_type(v1::DATA_TYPE_BIG_DECIMAL);
  type.scale = ToNumber<int16_t>(json["scale"].text);
  if (!type.scale || !json["value"].is_string()) {
    return BadValue(fmt::format("{} is not a scale and a base64 value", Show(json.raw)));
  }
  return ReadJson(json["value"], type, {}, out);
}

// An array of numbers holds the placeholder's bytes, one in each element.
bool SpellsUnavailable(std::string_view elements) {
  for (const char byte : kUnavailable) {
    const size_t end = std::min(elements.find(','), elements.size());
    if (ToNumber<double>(Trim(elements.substr(0, end))) != byte) return false;
    elements.remove_prefix(std::min(end + 1, elements.size()));
  }
  return elements.empty();
}

bool IsUnavailableText(std::string_view text) {
  return text.size() >= kUnavailable.size() &&
         IsOneOf(text, {kUnavailable, kUnavailableBase64, kUnavailableUrlSafe, kUnavailableHex,
                        kUnavailableHstore});
}

// Without a schema, or with one that says Date, a number in a column of dates counts days.
absl::Status DecodeScalar(const Json& json, const DeclaredType& type, const Spelling& spelling,
                          v1::Value& out) {
  if (type.column.type() == v1::DATA_TYPE_LOCAL_DATE && json.is_number()) {
    if (const auto days = ToNumber<int32_t>(json.raw)) {
      SetDays(*days, out);
      return absl::OkStatus();
    }
  }
  return ReadJson(json, type, spelling, out);
}

}  // namespace

Schema::Schema(const Json& json, int depth) : name_(json["field"].text) {
  if (depth > kMaxSchemaDepth) return;
  const std::string_view type = json["type"].text;
  if (const Encoding* encoding = FindEncoding(json)) {
    shape_ = Shape::kScalar;
    scalar_.column.set_type(encoding->type);
    scalar_.ticks_per_second = encoding->ticks_per_second;
    if (encoding->type == v1::DATA_TYPE_BIG_DECIMAL) {
      scalar_.scale = ToNumber<int16_t>(json["parameters"]["scale"].text);
    }
  } else if (json["name"].text == "io.debezium.data.VariableScaleDecimal") {
    shape_ = Shape::kVariableDecimal;
  } else if (type == "struct") {
    shape_ = Shape::kStruct;
    for (const Json& field : json["fields"]) children_.emplace_back(field, depth + 1);
  } else if (type == "array") {
    shape_ = Shape::kArray;
    children_.emplace_back(json["items"], depth + 1);
  } else if (type == "map") {
    shape_ = Shape::kMap;
    children_.emplace_back(json["values"], depth + 1);
    children_.emplace_back(json["keys"], depth + 1);
  }
}

const Schema& Schema::Field(std::string_view name, size_t hint) const {
  static const Schema kUnknown;
  if (shape_ != Shape::kStruct) return kUnknown;
  if (hint < children_.size() && children_[hint].name_ == name) return children_[hint];
  const auto found = std::ranges::find(children_, name, &Schema::name_);
  return found != children_.end() ? *found : kUnknown;
}

bool Schema::has_encoded_fields() const {
  return shape_ == Shape::kVariableDecimal || scalar_.scale || scalar_.ticks_per_second != 0 ||
         scalar_.column.type() == v1::DATA_TYPE_LOCAL_DATE ||
         std::ranges::any_of(children_, &Schema::has_encoded_fields);
}

absl::Status Schema::Decode(const Json& json, const DeclaredType* declared,
                            const Spelling& spelling, v1::Value& out) const {
  const bool wants_decimal =
      declared != nullptr && declared->column.type() == v1::DATA_TYPE_BIG_DECIMAL;
  if (json.is_object() &&
      (wants_decimal || (shape_ == Shape::kVariableDecimal && declared == nullptr))) {
    return DecodeVariableDecimal(json, out);
  }
  if (declared != nullptr) {
    return has_encoded_fields() && !json.is_null() ? Convert(json, *declared, spelling, out)
                                                   : DecodeScalar(json, *declared, spelling, out);
  }
  if (shape_ == Shape::kScalar) {
    absl::Status status = DecodeScalar(json, scalar_, spelling, out);
    // ISO text that is no value of ours, such as the year 12024 or 24:00:00Z, stays text.
    const v1::DataType type = scalar_.column.type();
    if (status.ok() ||
        (type != v1::DATA_TYPE_OFFSET_TIME && type != v1::DATA_TYPE_OFFSET_DATE_TIME)) {
      return status;
    }
  } else if (json.is_array() && (shape_ == Shape::kArray || shape_ == Shape::kMap)) {
    return DecodeElements(json, spelling, *out.mutable_array());
  } else if (json.is_object() && (shape_ == Shape::kStruct || shape_ == Shape::kMap)) {
    return DecodeMembers(json, spelling, *out.mutable_map());
  }
  CopyJson(json, out);
  return absl::OkStatus();
}

// A declaration says what is wanted; the schema still says how the value is encoded.
absl::Status Schema::Convert(const Json& json, const DeclaredType& type, const Spelling& spelling,
                             v1::Value& out) const {
  const v1::DataType wanted = type.column.type();
  const bool is_decimal = scalar_.scale || shape_ == Shape::kVariableDecimal;
  // The same kind in another shape, or the encoding itself.
  if (is_decimal ? wanted == v1::DATA_TYPE_BYTE_ARRAY
                 : shape_ == Shape::kScalar &&
                       (wanted == scalar_.column.type() || wanted == v1::DATA_TYPE_LONG)) {
    const int64_t ticks = wanted == scalar_.column.type() ? scalar_.ticks_per_second : 0;
    return DecodeScalar(json, {type.column, ticks}, spelling, out);
  }
  RETURN_IF_ERROR(Decode(json, nullptr, spelling, out));
  const bool is_time = out.has_date() || out.has_time() || out.has_date_time();
  // The agent writes a time as ISO text.
  if (wanted == v1::DATA_TYPE_UNSPECIFIED || (is_time && IsPlainText(type)))
    return absl::OkStatus();
  if (out.has_time() || out.has_array() || out.has_map()) {
    return BadValue("the schema gives it a type that cannot become the declared one",
                    "Leave its --type out");
  }
  return ReadText(SpellValue(out), {type.column}, {{.decimal_mark = '.'}}, out);
}

absl::Status Schema::DecodeElements(const Json& json, const Spelling& spelling,
                                    v1::Array& array) const {
  for (const Json& element : json) {
    v1::Value& out = *array.add_values();
    if (shape_ == Shape::kArray) {
      RETURN_IF_ERROR(children_.front().Decode(element, nullptr, spelling, out));
      continue;
    }
    // A map whose keys are not text comes as pairs, and stays so.
    const Schema* schema = &children_.back();
    for (const Json& half : element) {
      RETURN_IF_ERROR(schema->Decode(half, nullptr, spelling, *out.mutable_array()->add_values()));
      schema = &children_.front();
    }
    if (!out.has_array()) CopyJson(element, out);
  }
  return absl::OkStatus();
}

absl::Status Schema::DecodeMembers(const Json& json, const Spelling& spelling, v1::Map& map) const {
  for (const Json& member : json) {
    const Schema& schema =
        shape_ == Shape::kMap ? children_.front() : Field(member.name, map.entries_size());
    v1::Map::Entry& entry = *map.add_entries();
    entry.set_key(std::string(member.name));
    RETURN_IF_ERROR(schema.Decode(member, nullptr, spelling, *entry.mutable_value()));
  }
  return absl::OkStatus();
}

bool IsUnavailable(const Json& json) {
  if (json.is_string()) return IsUnavailableText(json.text);
  if (json.is_object()) return json.size() == 1 && json[kUnavailable].text == kUnavailable;
  if (!json.is_array()) return false;
  std::string_view inside = Trim(json.raw.substr(1, json.raw.size() - 2));
  if (!ConsumePrefix(inside, "\"")) return inside.starts_with('9') && SpellsUnavailable(inside);
  return ConsumeSuffix(inside, "\"") && (inside == kUnavailableUuid || IsUnavailableText(inside));
}

}  // namespace couchsync::formats
