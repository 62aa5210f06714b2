#pragma once

#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "client/formats/json.h"
#include "client/formats/layout.h"
#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

absl::Status NotAnObject(const Json& json);

// Makes changes of plain JSON objects. An object travels as its own text unless one of its fields
// has a declared type. One that holds Debezium's placeholder leaves that field as it is stored. A
// failure is a row's.
class DocumentDecoder {
 public:
  // `table` brings the wanted keys, which take the spelling of the first object that has them.
  DocumentDecoder(const Options& options, Table table);

  absl::Status Decode(const Json& object, Record& record);

  // Deletes the document whose only key has this value, which is UTF-8.
  absl::Status DecodeDelete(std::string_view key, Record& record);

 private:
  absl::Status DecodeWhole(const Json& object, Record& record);
  absl::Status SettleKeys(const Json& object);
  absl::Status CopyDocument(const Json& object, Record& record);
  absl::Status MakeRow(const Json& object, Record& record);
  bool HasDeclaredField(const Json& object) const;

  const Options& options_;
  Table table_;
  // Of the changes that are documents; null until the keys are settled.
  std::shared_ptr<const Table> shared_table_;
  LayoutCache layouts_;
  JsonParser sent_parser_;
  JsonParser renamed_parser_;
  JsonParser key_parser_;
};

}  // namespace couchsync::formats
