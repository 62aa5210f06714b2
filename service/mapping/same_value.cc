// SameValue compares normal forms: byte strings that are equal exactly when the values are. Unlike
// a tree of nodes, one takes about as much memory as the text.

#include <algorithm>
#include <vector>

#include "proto/support/limits.h"
#include "service/mapping/json.h"
#include "service/mapping/json_input.h"
#include "service/mapping/numbers.h"

namespace couchdb_agent::mapping {
namespace {

using simdjson::ondemand::json_type;

// Ends a text in a normal form. UTF-8 never has this byte.
constexpr char kEndOfText = '\xff';

// Where one member of an object lies in the normal form.
struct MemberSpan {
  std::string_view name;
  size_t start = 0;
  size_t size = 0;
};

simdjson::error_code AppendNormal(simdjson::ondemand::value value, int depth, std::string& out);

// What nests deeper than anything that we write is compared as it is spelled.
template <typename Container>
simdjson::error_code AppendSpelling(Container& container, std::string& out) {
  std::string_view json;
  SIMDJSON_TRY(container.raw_json().get(json));
  out += TrimJson(json);
  return simdjson::SUCCESS;
}

simdjson::error_code AppendNormalArray(simdjson::ondemand::value value, int depth,
                                       std::string& out) {
  simdjson::ondemand::array array;
  SIMDJSON_TRY(value.get_array().get(array));
  if (depth > kMaxNesting) return AppendSpelling(array, out);
  out += '[';
  for (auto element : array) {
    SIMDJSON_TRY(element.error());
    SIMDJSON_TRY(AppendNormal(element.value_unsafe(), depth, out));
  }
  out += ']';
  return simdjson::SUCCESS;
}

// Puts the members at the end of `out` in the order of their names. Of equal names the last wins.
void SortMembers(std::vector<MemberSpan>& members, std::string& out) {
  if (members.size() < 2) return;
  const size_t start = members.front().start;
  const std::string unsorted = out.substr(start);
  out.resize(start);
  std::ranges::stable_sort(members, {}, &MemberSpan::name);
  for (size_t i = 0; i < members.size(); ++i) {
    if (i + 1 < members.size() && members[i + 1].name == members[i].name) continue;
    out.append(unsorted, members[i].start - start, members[i].size);
  }
}

simdjson::error_code AppendNormalObject(simdjson::ondemand::value value, int depth,
                                        std::string& out) {
  simdjson::ondemand::object object;
  SIMDJSON_TRY(value.get_object().get(object));
  if (depth > kMaxNesting) return AppendSpelling(object, out);
  out += '{';
  std::vector<MemberSpan> members;
  for (auto field : object) {
    MemberSpan member{.start = out.size()};
    SIMDJSON_TRY(field.unescaped_key().get(member.name));
    out.append(1, '"').append(member.name).append(1, kEndOfText);
    SIMDJSON_TRY(AppendNormal(field.value_unsafe().value(), depth, out));
    member.size = out.size() - member.start;
    members.push_back(member);
  }
  SortMembers(members, out);
  out += '}';
  return simdjson::SUCCESS;
}

simdjson::error_code AppendNormal(simdjson::ondemand::value value, int depth, std::string& out) {
  json_type type{};
  SIMDJSON_TRY(value.type().get(type));
  if (type == json_type::array) return AppendNormalArray(value, depth + 1, out);
  if (type == json_type::object) return AppendNormalObject(value, depth + 1, out);
  if (type == json_type::string) {
    std::string_view text;
    SIMDJSON_TRY(value.get_string().get(text));
    out.append(1, '"').append(text);
  } else if (type == json_type::number) {
    AppendStoredNumber(TrimJson(value.raw_json_token()), out);
  } else {
    out += TrimJson(value.raw_json_token());
  }
  out += kEndOfText;
  return simdjson::SUCCESS;
}

std::optional<std::string> NormalForm(std::string_view json) {
  std::string form;
  form.reserve(json.size());
  const auto error = JsonInput(json).Read(
      [&](simdjson::ondemand::value value) { return AppendNormal(value, 0, form); });
  if (error != simdjson::SUCCESS) return std::nullopt;
  return form;
}

}  // namespace

bool SameValue(std::string_view a, std::string_view b) {
  if (a == b) return true;
  const std::optional<std::string> form = NormalForm(a);
  return form && form == NormalForm(b);
}

}  // namespace couchdb_agent::mapping
