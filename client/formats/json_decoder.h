#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/debezium_decoder.h"
#include "client/formats/document_decoder.h"
#include "client/formats/event_parser.h"
#include "client/formats/json.h"
#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// Makes records of the JSON rows of one input. The first row settles what they are, and a later
// one of another kind is refused, so that no envelope is ever stored as if it were the data.
class JsonDecoder {
 public:
  explicit JsonDecoder(const Options& options);

  // Fills `record`, which has been reset, or returns false for a row that holds no change.
  absl::StatusOr<bool> Decode(std::string_view text, Record& record);

 private:
  enum class Kind { kDocuments, kEvents, kFeedLines, kExportRows };

  static Kind KindOf(const Json& json);
  static std::string_view Describe(Kind kind);
  absl::Status Settle(Kind kind, int64_t line);
  absl::StatusOr<bool> DecodeEvent(std::string_view text, Record& record);
  absl::Status DecodeWrapped(const Json& wrapper, Record& record);

  const Options& options_;
  std::optional<Kind> kind_;
  JsonParser parser_;
  EventParser event_parser_;
  DebeziumDecoder events_;
  std::unique_ptr<DocumentDecoder> documents_;
};

}  // namespace couchsync::formats
