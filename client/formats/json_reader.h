#pragma once

#include <memory>
#include <string>

#include "client/formats/csv_decoder.h"
#include "client/formats/json_decoder.h"
#include "client/formats/json_splitter.h"
#include "client/formats/reader.h"

namespace couchsync::formats {

// Reads every format that is JSON, dead letters included.
class JsonReader : public Reader {
 public:
  explicit JsonReader(const Options& options);

  absl::StatusOr<bool> Next(Input& input, Record& record) override;
  int64_t line() const override { return splitter_.line(); }

 private:
  absl::StatusOr<bool> DecodeRow(std::string_view text, Record& record);
  absl::StatusOr<bool> DecodeLetter(std::string_view text, Record& record);
  absl::StatusOr<bool> DecodeCsvLetter(const Json& letter, Record& record);

  const Options& options_;
  JsonSplitter splitter_;
  JsonDecoder decoder_;

  JsonParser letter_parser_;
  // For the delimiter and header of the last letter that held CSV.
  std::string csv_heading_;
  std::unique_ptr<CsvDecoder> csv_decoder_;
};

}  // namespace couchsync::formats
