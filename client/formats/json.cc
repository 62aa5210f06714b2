#include "client/formats/json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include "client/formats/refusal.h"
#include "client/formats/text.h"
#include "proto/support/limits.h"

namespace couchsync::formats {
namespace {

// A document may sit inside an event inside a dead letter.
constexpr int kMaxJsonDepth = couchdb_agent::kMaxNesting + 4;

}  // namespace

const Json& Json::operator[](std::string_view member) const {
  static constexpr Json kMissing;
  const Json* found = &kMissing;
  for (const Json& child : *this) {
    if (child.name == member) found = &child;
  }
  return *found;
}

std::vector<std::string_view> Json::Names() const {
  std::vector<std::string_view> names;
  for (const Json& member : *this) names.push_back(member.name);
  return names;
}

class JsonParser::Impl {
 public:
  absl::StatusOr<const Json*> Parse(std::string_view text, Arrays arrays) {
    // Inside an array a scalar is read like any other value.
    padded_.assign("[").append(text).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
    const size_t length = text.size() + 2;
    arrays_ = arrays;
    nodes_.clear();
    stray_word_ = {};

    simdjson::ondemand::document document;
    simdjson::ondemand::value wrapper;
    Error error = parser_.iterate(padded_.data(), length, padded_.size()).get(document);
    if (!error) error = document.get_value().get(wrapper);
    if (!error) error = Add(wrapper, {}, 0);
    if (!error && (nodes_[0].children != 1 || nodes_[0].raw.size() != length)) {
      error = simdjson::TAPE_ERROR;
    }
    if (error) return Explain(error);
    return &nodes_[1];
  }

 private:
  using Error = simdjson::error_code;
  using Value = simdjson::ondemand::value;

  Error Add(Value value, std::string_view name, int depth) {
    std::string_view token = value.raw_json_token();
    while (!token.empty() && IsSpace(token.back())) token.remove_suffix(1);
    if (token.empty()) return simdjson::TAPE_ERROR;
    Json& node = nodes_.emplace_back(Json{.name = name, .raw = token, .text = token});
    value_end_ = token.data() + token.size();
    if (token.front() == '"') {
      node.type = Json::Type::kString;
      return value.get_string().get(node.text);
    }
    if (token.front() == '{' || token.front() == '[') return AddContainer(value, depth);
    // simdjson checks a number only by converting it, which those of many digits do not survive.
    if (IsJsonNumber(token)) {
      node.type = Json::Type::kNumber;
    } else if (token == "true" || token == "false") {
      node.type = Json::Type::kBoolean;
    } else if (token != "null") {
      stray_word_ = token;
      return simdjson::TAPE_ERROR;
    }
    return simdjson::SUCCESS;
  }

  Error AddContainer(Value value, int depth) {
    if (depth > kMaxJsonDepth) return simdjson::DEPTH_ERROR;
    const size_t index = nodes_.size() - 1;
    const bool is_object = nodes_[index].raw.front() == '{';
    if (const Error error = is_object ? AddMembers(value, depth) : AddElements(value, depth)) {
      return error;
    }
    while (IsSpace(*value_end_)) ++value_end_;
    ++value_end_;
    Json& node = nodes_[index];
    node.type = is_object ? Json::Type::kObject : Json::Type::kArray;
    node.nodes = nodes_.size() - index;
    node.raw = node.text = std::string_view(node.raw.data(), value_end_);
    return simdjson::SUCCESS;
  }

  Error AddMembers(Value value, int depth) {
    const size_t index = nodes_.size() - 1;
    simdjson::ondemand::object object;
    if (const Error error = value.get_object().get(object)) return error;
    for (auto member : object) {
      std::string_view name;
      Value child;
      Error error = member.unescaped_key().get(name);
      if (!error) error = member.value().get(child);
      if (!error) error = Add(child, name, depth + 1);
      if (error) return error;
      ++nodes_[index].children;
    }
    return simdjson::SUCCESS;
  }

  Error AddElements(Value value, int depth) {
    const size_t index = nodes_.size() - 1;
    simdjson::ondemand::array array;
    if (const Error error = value.get_array().get(array)) return error;
    for (auto element : array) {
      Value child;
      Error error = element.get(child);
      if (!error) error = Add(child, {}, depth + 1);
      if (error) return error;
      ++nodes_[index].children;
      if (depth > 0 && arrays_ == Arrays::kOpaque) nodes_.resize(index + 1);
    }
    return simdjson::SUCCESS;
  }

  absl::Status Explain(Error error) const {
    switch (error) {
      case simdjson::UTF8_ERROR:
        return NotUtf8();
      case simdjson::DEPTH_ERROR:
        return BadRow(
            fmt::format("the JSON is nested more than {} levels deep", couchdb_agent::kMaxNesting));
      case simdjson::UNESCAPED_CHARS:
        return BadRow("not valid JSON: a string holds a tab, line break or control character",
                      "Write it as an escape, such as \\t");
      case simdjson::STRING_ERROR:
        return BadRow("not valid JSON: a string holds a wrong escape or half a surrogate pair",
                      "Write a backslash as \\\\");
      case simdjson::UNCLOSED_STRING:
        return BadRow("not valid JSON: a string is cut off or lacks a quote");
      default:
        break;
    }
    if (!stray_word_.empty() && !IsOneOf(stray_word_, {"]", "}", ",", ":"})) {
      return BadRow(fmt::format("not valid JSON: {} is not a JSON value", Show(stray_word_)));
    }
    return BadRow("not valid JSON: it is cut off, or a comma, quote or bracket is wrong");
  }

  simdjson::ondemand::parser parser_;
  std::string padded_;
  std::vector<Json> nodes_;
  Arrays arrays_ = Arrays::kOpaque;
  // Just past the last token that was read.
  const char* value_end_ = nullptr;
  std::string_view stray_word_;
};

JsonParser::JsonParser() : impl_(std::make_unique<Impl>()) {}
JsonParser::~JsonParser() = default;

absl::StatusOr<const Json*> JsonParser::Parse(std::string_view text, Arrays arrays) {
  return impl_->Parse(text, arrays);
}

}  // namespace couchsync::formats
