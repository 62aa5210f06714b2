#pragma once

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/posix.h"
#include "tests/support/wait.h"

namespace couchdb_agent::test {

struct ProcessOptions {
  std::string input;             // All of standard input,
  bool keep_input_open = false;  // or only its start, with Process::Write for the rest.
  Environment environment;
  std::string directory;
};

struct ProcessResult {
  int exit_code = 0;  // 128 + N after signal N.
  std::string out;
  std::string err;
  size_t peak_rss_bytes = 0;
  double cpu_seconds = 0;
};

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

// A child that runs in the background. It is killed with this object, or when the program ends in
// any way. Its output goes to files, so it never blocks on it. For one thread at a time.
class Process {
 public:
  explicit Process(std::vector<std::string> command, const ProcessOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  bool Running();
  void Signal(int signal);

  // Sends SIGKILL and waits.
  void Kill();

  // Waits for the end. Throws, with the output so far, if it does not come in time.
  ProcessResult Wait(Duration timeout = kPatience);

  // Waits until the process accepts connections on a loopback port. Throws if it ends first.
  void WaitForPort(int port);

  // With `keep_input_open`. Write says whether the process was still reading.
  bool Write(std::string_view input);
  void CloseInput() { input_ = Descriptor(); }

  // What it has printed so far.
  std::string Out() const { return ReadFile(folder_.File("out")); }
  std::string Err() const { return ReadFile(folder_.File("err")); }

  // So far. The peak of a process that has ended is the last that was seen while it ran.
  size_t PeakRssBytes();
  double CpuSeconds();

 private:
  void Reap(int flags);

  TempDir folder_;
  std::string name_;
  Descriptor input_;
  pid_t pid_;
  std::optional<int> exit_code_;
  size_t peak_rss_bytes_ = 0;
  double cpu_seconds_ = 0;
};

// Runs a program to its end.
ProcessResult RunProgram(std::vector<std::string> command, const ProcessOptions& options = {});

// The command line of this build's `couchsync` with these arguments, and a run of it.
std::vector<std::string> Couchsync(std::vector<std::string> arguments);
ProcessResult RunCouchsync(std::vector<std::string> arguments, const ProcessOptions& options = {});

}  // namespace couchdb_agent::test
