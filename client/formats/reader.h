#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "client/formats/input.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// Makes records of the text of one format. What it yields never depends on how the text was cut
// into pieces.
class Reader {
 public:
  virtual ~Reader() = default;

  // Consumes the next record, or returns false when the pending text holds no further one.
  virtual absl::StatusOr<bool> Next(Input& input, Record& record) = 0;

  // The line that reading has reached.
  virtual int64_t line() const = 0;
};

}  // namespace couchsync::formats
