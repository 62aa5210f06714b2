#include "service/mapping/json_input.h"

namespace couchdb_agent::mapping {
namespace {

// A parser takes several times its largest text, so one that has grown is not kept.
constexpr size_t kMaxSpareTextBytes = size_t{256} << 10;

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

}  // namespace

std::string_view TrimJson(std::string_view text) {
  while (!text.empty() && IsJsonSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsJsonSpace(text.back())) text.remove_suffix(1);
  return text;
}

JsonInput::JsonInput(std::string_view json) : json_(json) {
  if (auto& spares = Spares(); spares.empty()) {
    state_ = std::make_unique<State>();
  } else {
    state_ = std::move(spares.back());
    spares.pop_back();
  }
  state_->text.reserve(json.size() + 2 + simdjson::SIMDJSON_PADDING);
  state_->text.assign("[").append(json).append("]").append(simdjson::SIMDJSON_PADDING, ' ');
}

JsonInput::~JsonInput() {
  if (json_.size() <= kMaxSpareTextBytes) Spares().push_back(std::move(state_));
}

std::vector<std::unique_ptr<JsonInput::State>>& JsonInput::Spares() {
  thread_local std::vector<std::unique_ptr<State>> spares;
  return spares;
}

simdjson::simdjson_result<simdjson::ondemand::document> JsonInput::Open() {
  return state_->parser.iterate(state_->text.data(), json_.size() + 2, state_->text.size());
}

}  // namespace couchdb_agent::mapping
