#include "client/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "client/cli/text.h"
#include "client/lib/files.h"

namespace couchsync::cli {
namespace {

std::mutex console_mutex;
bool status_shown = false;  // Guarded by console_mutex.

void EraseStatus() {
  if (status_shown) std::fputs("\r\033[K", stderr);
  status_shown = false;
}

absl::Status OutputStatus() {
  if (!std::ferror(stdout)) return absl::OkStatus();
  if (errno == EPIPE) {
    // A reader such as `head` has seen enough: end silently, as other programs do.
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  return FileError("write", "standard output");
}

}  // namespace

absl::Status PrintLine(std::string_view line) {
  static const bool on_terminal = isatty(STDOUT_FILENO);
  const std::lock_guard lock(console_mutex);
  if (on_terminal) EraseStatus();
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fputc('\n', stdout);
  return OutputStatus();
}

absl::Status FlushOutput() {
  std::fflush(stdout);
  return OutputStatus();
}

void Note(std::string_view text) {
  const std::string line = Printable(text) + "\n";
  const std::lock_guard lock(console_mutex);
  EraseStatus();
  std::fputs(line.c_str(), stderr);
}

bool HasTerminal() {
  const char* const kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) && (kind == nullptr || std::string_view(kind) != "dumb");
}

void ShowStatus(std::string_view text) {
  const std::lock_guard lock(console_mutex);
  if (text.empty()) return EraseStatus();
  // A line that wraps could not be drawn over.
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  const std::string fitted(text.substr(0, (known ? size.ws_col : 80) - 1));
  std::fprintf(stderr, "\r%s\033[K", fitted.c_str());
  status_shown = true;
}

}  // namespace couchsync::cli
