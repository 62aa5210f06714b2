#include <algorithm>
#include <vector>

#include "proto/support/limits.h"
#include "service/mapping/json.h"
#include "service/mapping/json_input.h"
#include "service/mapping/numbers.h"

namespace couchdb_agent::mapping {
namespace {

using simdjson::ondemand::json_type;

// A value with its members sorted by name. The views belong to the JsonInput.
struct ValueTree {
  json_type type = json_type::null;
  // The name under which an object holds this value.
  std::string_view name;
  // A string's unescaped text, another scalar's token, or the raw text of what nests too deep.
  std::string_view text;
  std::vector<ValueTree> children;
};

simdjson::error_code BuildTree(simdjson::ondemand::value value, int depth, ValueTree& tree);

simdjson::error_code BuildArrayTree(simdjson::ondemand::value value, int depth, ValueTree& tree) {
  simdjson::ondemand::array array;
  SIMDJSON_TRY(value.get_array().get(array));
  if (depth > kMaxNesting) return array.raw_json().get(tree.text);
  for (auto element : array) {
    SIMDJSON_TRY(element.error());
    SIMDJSON_TRY(BuildTree(element.value_unsafe(), depth, tree.children.emplace_back()));
  }
  return simdjson::SUCCESS;
}

simdjson::error_code BuildObjectTree(simdjson::ondemand::value value, int depth, ValueTree& tree) {
  simdjson::ondemand::object object;
  SIMDJSON_TRY(value.get_object().get(object));
  if (depth > kMaxNesting) return object.raw_json().get(tree.text);
  std::vector<ValueTree>& members = tree.children;
  for (auto field : object) {
    ValueTree& member = members.emplace_back();
    SIMDJSON_TRY(field.unescaped_key().get(member.name));
    SIMDJSON_TRY(BuildTree(field.value_unsafe().value(), depth, member));
  }
  // Of equal names the last must win, and `unique` keeps the first.
  std::ranges::reverse(members);
  std::ranges::stable_sort(members, {}, &ValueTree::name);
  const auto same_name = [](const ValueTree& a, const ValueTree& b) { return a.name == b.name; };
  members.erase(std::unique(members.begin(), members.end(), same_name), members.end());
  return simdjson::SUCCESS;
}

simdjson::error_code BuildTree(simdjson::ondemand::value value, int depth, ValueTree& tree) {
  SIMDJSON_TRY(value.type().get(tree.type));
  if (tree.type == json_type::array) return BuildArrayTree(value, depth + 1, tree);
  if (tree.type == json_type::object) return BuildObjectTree(value, depth + 1, tree);
  if (tree.type == json_type::string) return value.get_string().get(tree.text);
  tree.text = TrimJson(value.raw_json_token());
  return simdjson::SUCCESS;
}

bool ReadTree(JsonInput& input, ValueTree& tree) {
  return input.Read([&](simdjson::ondemand::value value) { return BuildTree(value, 0, tree); }) ==
         simdjson::SUCCESS;
}

bool SameTree(const ValueTree& a, const ValueTree& b) {
  if (a.type != b.type || a.name != b.name) return false;
  if (a.type == json_type::number) return SameStoredNumber(a.text, b.text);
  return a.text == b.text && std::ranges::equal(a.children, b.children, SameTree);
}

}  // namespace

bool SameValue(std::string_view a, std::string_view b) {
  if (a == b) return true;
  JsonInput first_input(a);
  JsonInput second_input(b);
  ValueTree first;
  ValueTree second;
  return ReadTree(first_input, first) && ReadTree(second_input, second) && SameTree(first, second);
}

}  // namespace couchdb_agent::mapping
