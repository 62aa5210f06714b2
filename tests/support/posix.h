#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace couchdb_agent::test {

// Throws the error in `errno` unless the system call succeeded.
void CheckCall(bool succeeded, const std::string& call);

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.Release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

// Variables to set on top of this program's own.
using Environment = std::map<std::string, std::string>;

struct SpawnRequest {
  std::vector<std::string> command;
  Environment environment;
  std::string directory;
  int input = -1;  // The standard streams; -1 is /dev/null.
  int output = -1;
  int errors = -1;
  pid_t group = 0;  // 0 starts a new process group.
};

// Starts a program from PATH. It inherits no COUCHDB_* variable but COUCHDB_AGENT_TOOLS, and no
// proxy, so a developer's own server and password cannot find their way into a test.
pid_t Spawn(SpawnRequest request);

}  // namespace couchdb_agent::test
