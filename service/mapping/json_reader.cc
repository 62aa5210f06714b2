#include "service/mapping/json_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "proto/support/limits.h"
#include "service/mapping/json_input.h"
#include "service/mapping/names.h"
#include "service/mapping/numbers.h"

namespace couchdb_agent::mapping {
namespace {

namespace ondemand = simdjson::ondemand;

// Enough for most rows in one allocation.
constexpr size_t kUsualMembers = 32;

simdjson::error_code VisitAll(ondemand::value value, int depth);

simdjson::error_code VisitElements(ondemand::value value, int depth) {
  ondemand::array array;
  SIMDJSON_TRY(value.get_array().get(array));
  for (auto element : array) {
    SIMDJSON_TRY(element.error());
    SIMDJSON_TRY(VisitAll(element.value_unsafe(), depth));
  }
  return simdjson::SUCCESS;
}

simdjson::error_code VisitMembers(ondemand::value value, int depth) {
  ondemand::object object;
  SIMDJSON_TRY(value.get_object().get(object));
  for (auto field : object) {
    SIMDJSON_TRY(field.unescaped_key().error());
    SIMDJSON_TRY(VisitAll(field.value_unsafe().value(), depth));
  }
  return simdjson::SUCCESS;
}

// Reads every token of a value inside `depth` containers, since On-Demand checks none that it
// skips.
simdjson::error_code VisitAll(ondemand::value value, int depth) {
  ondemand::json_type type{};
  SIMDJSON_TRY(value.type().get(type));
  switch (type) {
    case ondemand::json_type::array:
      return depth < kMaxNesting ? VisitElements(value, depth + 1) : simdjson::DEPTH_ERROR;
    case ondemand::json_type::object:
      return depth < kMaxNesting ? VisitMembers(value, depth + 1) : simdjson::DEPTH_ERROR;
    case ondemand::json_type::string:
      return value.get_string().error();
    case ondemand::json_type::number: {
      const std::string_view token = TrimJson(value.raw_json_token());
      if (!IsJsonNumber(token)) return simdjson::NUMBER_ERROR;
      return CouchCanHold(token) ? simdjson::SUCCESS : simdjson::NUMBER_OUT_OF_RANGE;
    }
    default: {
      const std::string_view token = TrimJson(value.raw_json_token());
      const bool known = token == "true" || token == "false" || token == "null";
      return known ? simdjson::SUCCESS : simdjson::T_ATOM_ERROR;
    }
  }
}

absl::Status ExplainJsonError(simdjson::error_code error) {
  const auto malformed = [](std::string_view cause) {
    return absl::InvalidArgumentError(fmt::format("not valid JSON: {}", cause));
  };
  switch (error) {
    case simdjson::DEPTH_ERROR:
      return NestedTooDeep();
    case simdjson::NUMBER_OUT_OF_RANGE:
      return NumberOutOfRange();
    case simdjson::EMPTY:
      return malformed("it is empty");
    case simdjson::UTF8_ERROR:
      return malformed("it is not UTF-8");
    case simdjson::STRING_ERROR:
      return malformed("a string has a bad escape or half of a surrogate pair");
    case simdjson::UNESCAPED_CHARS:
      return malformed("a string has a control character that is not escaped");
    case simdjson::UNCLOSED_STRING:
      return malformed("a string is not closed");
    case simdjson::NUMBER_ERROR:
      return malformed("a number is malformed");
    case simdjson::T_ATOM_ERROR:
      return malformed("a word without quotes is not true, false or null");
    case simdjson::TRAILING_CONTENT:
      return malformed("more text follows the value");
    default:
      return malformed("a quote, comma, colon or bracket is missing or out of place");
  }
}

// The text from `start` to the comma, colon or brace that comes last before `next`.
std::string_view UpToDelimiter(const char* start, const char* next) {
  const std::string_view text = TrimJson({start, next});
  return TrimJson(text.substr(0, text.size() - 1));
}

}  // namespace

absl::StatusOr<JsonObject> JsonObject::Parse(std::string_view json) { return Read(json, true); }

absl::StatusOr<JsonObject> JsonObject::Split(std::string_view json) { return Read(json, false); }

absl::StatusOr<JsonObject> JsonObject::Read(std::string_view json, bool check_values) {
  if (!TrimJson(json).starts_with('{')) return absl::InvalidArgumentError("not a JSON object");
  JsonObject result;
  result.members_.reserve(kUsualMembers);
  JsonInput input(json);
  std::optional<std::string_view> checking;
  const auto error = input.Read([&](ondemand::value root) {
    ondemand::object object;
    SIMDJSON_TRY(root.get_object().get(object));
    for (auto field : object) {
      SIMDJSON_TRY(field.error());
      const char* quote = json.data() + input.OffsetOf(field.value_unsafe().key().raw()) - 1;
      Member member;
      SIMDJSON_TRY(field.unescaped_key().get(member.name));
      ondemand::value value = field.value_unsafe().value();
      // Where the value ends is known only when the next member starts.
      member.value = json.substr(input.OffsetOf(value.raw_json_token().data()));
      member.quoted_name = UpToDelimiter(quote, member.value.data());
      const bool escaped = member.quoted_name.size() != member.name.size() + 2;
      member.name = escaped ? result.unescaped_names_.emplace_front(member.name)
                            : member.quoted_name.substr(1, member.name.size());
      result.members_.push_back(member);
      if (!check_values) continue;
      checking = member.name;
      SIMDJSON_TRY(VisitAll(value, 1));
      checking.reset();
    }
    return simdjson::SUCCESS;
  });
  if (error != simdjson::SUCCESS) {
    const absl::Status reason = ExplainJsonError(error);
    return checking ? Blame("field", *checking, reason) : reason;
  }
  std::vector<Member>& members = result.members_;
  for (size_t i = 0; i < members.size(); ++i) {
    const char* next = i + 1 < members.size() ? members[i + 1].quoted_name.data() : json.end();
    members[i].value = UpToDelimiter(members[i].value.data(), next);
  }
  return result;
}

std::optional<std::string_view> JsonObject::Find(std::string_view name) const {
  const auto last = std::ranges::find(members_.rbegin(), members_.rend(), name, &Member::name);
  if (last == members_.rend()) return std::nullopt;
  return last->value;
}

absl::StatusOr<std::string_view> CheckJson(std::string_view json, int depth) {
  const auto error =
      JsonInput(json).Read([depth](ondemand::value value) { return VisitAll(value, depth); });
  if (error != simdjson::SUCCESS) return ExplainJsonError(error);
  return TrimJson(json);
}

void AppendCompact(std::string_view json, std::string& out) {
  if (!json.starts_with('{') && !json.starts_with('[')) {
    out += json;
    return;
  }
  const size_t start = out.size();
  size_t size = 0;
  static_assert(kCompactSlack >= simdjson::SIMDJSON_PADDING);
  out.resize(start + json.size() + kCompactSlack);
  const auto error = simdjson::minify(json.data(), json.size(), &out[start], size);
  out.resize(start + size);
  if (error != simdjson::SUCCESS) out.replace(start, size, json);
}

absl::StatusOr<std::string> Unquote(std::string_view json) {
  JsonInput input(json);
  std::string_view text;
  const auto error =
      input.Read([&](ondemand::value value) { return value.get_string().get(text); });
  if (error != simdjson::SUCCESS) return ExplainJsonError(error);
  return std::string(text);
}

absl::Status NestedTooDeep() {
  return absl::InvalidArgumentError(fmt::format(
      "arrays and objects nest more than {} deep; write the value as text", kMaxNesting));
}

}  // namespace couchdb_agent::mapping
