#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "client/lib/pipeline.h"

namespace couchsync::cli {

// How far a load has come.
struct Position {
  int64_t records = 0;  // Acknowledged or refused, counted in the order in which they are sent.
  int64_t refused = 0;
};

// Text that changes whenever the file's content does.
absl::StatusOr<std::string> FileVersion(const std::string& path);

// Fails if a database is gone, and with it the rows that a resumed load would skip.
absl::Status CheckDatabasesRemain(const Pipeline& pipeline, const std::stop_token& stop);

// The saved position of one file's load into one place. For one thread at a time.
class ResumeFile {
 public:
  struct Identity {
    std::string input;    // The input's path.
    std::string version;  // Its FileVersion.
    std::string place;    // See Target::place.
    std::string options;  // All else that decides which rows there are, and their order.
  };

  // An empty `path` takes one in the user's state folder. Failing to write there does not fail the
  // load.
  ResumeFile(std::string path, Identity identity);

  // Fails if the chosen path holds something other than a position.
  absl::Status CheckReplaceable() const;

  // The start if nothing was saved. Fails if the input or the options are not those of the save.
  absl::StatusOr<Position> Read() const;

  absl::Status Save(const Position& position);
  // Saves about once a second.
  absl::Status SaveNowAndThen(const Position& position);
  void Remove() const;

  // Whether the last save worked.
  bool usable() const { return usable_; }

 private:
  const bool chosen_;
  const std::string path_;
  const Identity identity_;
  bool usable_ = true;
  std::chrono::steady_clock::time_point next_save_;
};

}  // namespace couchsync::cli
