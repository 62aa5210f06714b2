#pragma once

// The program's two output streams. Results go to standard output; notes and the progress bar share
// standard error. Thread-safe.

#include <string_view>

#include "absl/status/status.h"

namespace couchsync::cli {

// Writes one line to standard output, and fails if it can no longer be written.
absl::Status PrintLine(std::string_view line);
absl::Status FlushOutput();

// Writes one line to standard error. Control characters are escaped, since it may quote input.
void Note(std::string_view text);

// Whether standard error is a terminal that can redraw a line.
bool HasTerminal();

// Draws `text` on the terminal's last line, until the next call or the next line of output.
void ShowStatus(std::string_view text);

}  // namespace couchsync::cli
