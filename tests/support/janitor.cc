#include "tests/support/janitor.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "tests/support/posix.h"

namespace couchdb_agent::test {

const Janitor& Janitor::Get() {
  static const Janitor* const janitor = new Janitor;
  return *janitor;
}

Janitor::Janitor() : folder_(std::filesystem::temp_directory_path() / "couchdb-agent-test-XXXXXX") {
  CheckCall(mkdtemp(folder_.data()) != nullptr, "mkdtemp");
  // Only this program holds the writing end, so the janitor reads end-of-file when it is gone.
  int lifeline[2];
  CheckCall(pipe2(lifeline, O_CLOEXEC) == 0, "pipe2");
  const Descriptor reading_end(lifeline[0]);
  // The leader keeps the group's id from being given to anyone else.
  group_ = Spawn({.command = {"sleep", "infinity"}});
  Spawn({.command = {"sh", "-c", R"(read -r _; kill -9 "-$1"; rm -rf "$2"; sleep 1; rm -rf "$2")",
                     "janitor", std::to_string(group_), folder_},
         .input = reading_end.get()});
}

}  // namespace couchdb_agent::test
