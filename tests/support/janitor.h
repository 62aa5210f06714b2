#pragma once

#include <sys/types.h>

#include <string>

namespace couchdb_agent::test {

// A process that outlives this program just long enough to kill the program's children and remove
// its files, even after a crash or SIGKILL.
class Janitor {
 public:
  static const Janitor& Get();

  // The process group that will be killed.
  pid_t group() const { return group_; }

  // The folder that will be removed.
  const std::string& folder() const { return folder_; }

 private:
  Janitor();

  pid_t group_;
  std::string folder_;
};

}  // namespace couchdb_agent::test
