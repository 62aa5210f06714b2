#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/filled_databases.h"

namespace couchsync::cli {

// How far a load has come.
struct Position {
  int64_t records = 0;  // Acknowledged or refused, counted in the order in which they are sent.
  int64_t refused = 0;
  FilledDatabases filled;
};

// Text that changes whenever the content of the input's file does; empty if there is no such file.
std::string InputVersion(const Input& input);

absl::Status CannotResume(const std::string& why);

// The saved position of one file's load into one place. For one thread at a time.
class ResumeFile {
 public:
  struct Identity {
    std::string input;    // The input's path.
    std::string version;  // Its InputVersion.
    std::string place;    // See Target::place.
    std::string options;  // All else that decides which rows there are, and their order.
  };

  // An empty `path` takes one in the user's state folder. Failing to write there does not fail the
  // load.
  ResumeFile(std::string path, Identity identity);

  // Fails if the chosen path holds something other than a position.
  absl::Status CheckReplaceable() const;

  // None if nothing was saved. Fails if rows were dealt with, but of another input or with other
  // options.
  absl::StatusOr<std::optional<Position>> Read() const;

  absl::Status Save(const Position& position);
  // Whether the last save is a second old.
  bool due() const { return std::chrono::steady_clock::now() >= next_save_; }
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
