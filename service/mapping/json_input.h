#pragma once

#include <simdjson.h>

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace couchdb_agent::mapping {

// `text` without the JSON white space around it.
std::string_view TrimJson(std::string_view text);

// One JSON text opened for a single pass with simdjson's On-Demand parser, which alone can carry
// numbers of any length. The parser is borrowed from the calling thread's spares.
class JsonInput {
 public:
  explicit JsonInput(std::string_view json);
  ~JsonInput();

  // Calls `visit` with the value and checks that nothing follows it. On-Demand checks only what
  // `visit` reads. Strings that it unescapes live as long as this object.
  template <typename Visitor>
  simdjson::error_code Read(Visitor visit) {
    simdjson::ondemand::document document;
    simdjson::ondemand::array wrapper;
    SIMDJSON_TRY(Open().get(document));
    SIMDJSON_TRY(document.get_array().get(wrapper));
    int values = 0;
    for (auto element : wrapper) {
      SIMDJSON_TRY(element.error());
      if (++values > 1) return simdjson::TRAILING_CONTENT;
      SIMDJSON_TRY(visit(element.value_unsafe()));
    }
    if (values == 0) return simdjson::EMPTY;
    const bool at_end = document.current_location().error() == simdjson::OUT_OF_BOUNDS;
    return at_end ? simdjson::SUCCESS : simdjson::TRAILING_CONTENT;
  }

  // Where a token that the parser points at lies in the text; at its end, for one beyond it.
  size_t OffsetOf(const char* token) const {
    return std::min<size_t>(token - state_->text.data() - 1, json_.size());
  }

 private:
  struct State {
    simdjson::ondemand::parser parser;
    // The text inside `[` and `]`, so that a lone scalar is read as any other value; then padding.
    std::string text;
  };

  static std::vector<std::unique_ptr<State>>& Spares();
  simdjson::simdjson_result<simdjson::ondemand::document> Open();

  std::string_view json_;
  std::unique_ptr<State> state_;
};

}  // namespace couchdb_agent::mapping
