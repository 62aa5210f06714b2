#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "client/cli/batcher.h"

namespace couchsync::cli {

// "line 7, id "a"", or less where less is known.
std::string DescribeRow(int64_t line, const std::string& id);

// Names refused rows on standard error, and keeps them in the dead-letter file if there is one. For
// one thread at a time.
class Refusals {
 public:
  // Adds to the file, whose earlier content stays. Turns down the input itself, and a file that
  // holds anything but dead letters.
  absl::Status KeepIn(const std::string& path, const Input& input);

  // The rows are on disk when this returns.
  absl::Status Add(const std::vector<RefusedRow>& rows);

  int64_t count() const { return count_; }

 private:
  std::string path_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, &std::fclose};
  int64_t count_ = 0;
};

}  // namespace couchsync::cli
