#include "tests/support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <fstream>
#include <stdexcept>

#include "tests/support/janitor.h"
#include "tests/support/ports.h"

namespace couchdb_agent::test {
namespace {

Descriptor OpenForChild(const std::string& path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  CheckCall(file.get() >= 0, "open " + path);
  return file;
}

double InSeconds(timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result) {
  return stream << "exit code " << result.exit_code << "\nstdout:\n"
                << result.out << "\nstderr:\n"
                << result.err;
}

Process::Process(std::vector<std::string> command, const ProcessOptions& options)
    : name_(command.at(0)) {
  Descriptor input;
  if (options.keep_input_open) {
    // A socket, because writing to one can be told not to raise SIGPIPE.
    int ends[2];
    CheckCall(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0, "socketpair");
    input = Descriptor(ends[0]);
    input_ = Descriptor(ends[1]);
  } else {
    input = OpenForChild(folder_.Write("in", options.input), O_RDONLY);
  }
  const Descriptor output = OpenForChild(folder_.File("out"), O_WRONLY | O_CREAT | O_APPEND);
  const Descriptor errors = OpenForChild(folder_.File("err"), O_WRONLY | O_CREAT | O_APPEND);
  pid_ = Spawn({.command = std::move(command),
                .environment = options.environment,
                .directory = options.directory,
                .input = input.get(),
                .output = output.get(),
                .errors = errors.get(),
                .group = Janitor::Get().group()});
  input = Descriptor();
  if (options.keep_input_open) Write(options.input);
}

Process::~Process() { Kill(); }

void Process::Reap(int flags) {
  int status = 0;
  rusage usage{};
  if (exit_code_ || TEMP_FAILURE_RETRY(wait4(pid_, &status, flags, &usage)) != pid_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  cpu_seconds_ = InSeconds(usage.ru_utime) + InSeconds(usage.ru_stime);
}

bool Process::Running() {
  Reap(WNOHANG);
  return !exit_code_;
}

void Process::Signal(int signal) {
  if (Running()) kill(pid_, signal);
}

void Process::Kill() {
  PeakRssBytes();
  Signal(SIGKILL);
  Reap(0);
}

ProcessResult Process::Wait(Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  // Wakes the loop the moment the process ends, for callers that time it.
  const Descriptor ended(Running() ? syscall(SYS_pidfd_open, pid_, 0) : -1);
  while (Running()) {
    if (std::chrono::steady_clock::now() >= deadline) {
      throw std::runtime_error(fmt::format("{} did not end:\n{}{}", name_, Out(), Err()));
    }
    PeakRssBytes();
    pollfd event{.fd = ended.get(), .events = POLLIN};
    poll(&event, 1, 10);
  }
  return {*exit_code_, Out(), Err(), peak_rss_bytes_, cpu_seconds_};
}

void Process::WaitForPort(int port) {
  if (!WaitUntil([&] { return !Running() || Accepts(port); }) || !Running()) {
    throw std::runtime_error(fmt::format("{} did not start:\n{}{}", name_, Out(), Err()));
  }
}

bool Process::Write(std::string_view input) { return SendAll(input_.get(), input); }

// wait4 also gives a peak, but one that starts from the size of this program.
size_t Process::PeakRssBytes() {
  if (!Running()) return peak_rss_bytes_;
  std::ifstream status(fmt::format("/proc/{}/status", pid_));
  for (std::string word; status >> word;) {
    if (size_t kib = 0; word == "VmHWM:" && status >> kib) return peak_rss_bytes_ = kib * 1024;
  }
  return peak_rss_bytes_;
}

double Process::CpuSeconds() {
  clockid_t clock{};
  timespec time{};
  if (Running() && clock_getcpuclockid(pid_, &clock) == 0 && clock_gettime(clock, &time) == 0) {
    cpu_seconds_ = time.tv_sec + time.tv_nsec / 1e9;
  }
  return cpu_seconds_;
}

ProcessResult RunProgram(std::vector<std::string> command, const ProcessOptions& options) {
  return Process(std::move(command), options).Wait();
}

std::vector<std::string> Couchsync(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), ProgramPath("couchsync"));
  return arguments;
}

ProcessResult RunCouchsync(std::vector<std::string> arguments, const ProcessOptions& options) {
  return RunProgram(Couchsync(std::move(arguments)), options);
}

}  // namespace couchdb_agent::test
