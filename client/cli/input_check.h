#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "client/cli/batcher.h"
#include "client/cli/load_options.h"

namespace couchsync::cli {

// Finds out, writing nothing, whether an input is fit to replace a database. For one thread.
class InputCheck {
 public:
  InputCheck(Target& target, const LoadOptions& options, std::stop_token stop);

  // Takes the record's content. Fails as soon as too many rows are bad.
  absl::Status Add(formats::Record& record);

  // The verdict, after the last record.
  absl::Status Finish();

 private:
  absl::Status Check(Batch& batch);
  absl::Status Reject();

  Target& target_;
  const LoadOptions& options_;
  const std::stop_token stop_;
  Batcher batcher_;
  int64_t rows_ = 0;
  int64_t bad_rows_ = 0;
  std::vector<RefusedRow> examples_;
};

}  // namespace couchsync::cli
