#include "client/cli/refusals.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "client/cli/console.h"
#include "client/cli/exit_code.h"
#include "client/cli/text.h"
#include "client/formats/dead_letter.h"
#include "client/lib/files.h"
#include "fmt/format.h"

namespace couchsync::cli {
namespace {

// How many rows are named where more would not be read: on a terminal, or beside a dead-letter
// file.
constexpr int64_t kMostNamed = 100;

// Every dead letter starts with the name of the same member.
bool StartsLikeDeadLetters(std::ifstream& file) {
  const std::string sample = formats::DeadLetterLine(1, "", "", "{}");
  const std::string expected = sample.substr(0, sample.find(':'));
  std::string start(expected.size(), '\0');
  file.read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == expected;
}

}  // namespace

std::string DescribeRow(int64_t line, const std::string& id) {
  constexpr size_t kLongestId = 200;
  if (id.empty()) return fmt::format("line {}", line);
  size_t end = std::min(id.size(), kLongestId);
  while (end < id.size() && (id[end] & 0xC0) == 0x80) ++end;  // Keeps the last character whole.
  const std::string shown = "id " + Quoted(id.substr(0, end)) + (end < id.size() ? "..." : "");
  return line == 0 ? shown : fmt::format("line {}, {}", line, shown);
}

absl::Status Refusals::KeepIn(const std::string& path, const Input& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(path, input.is_stdin() ? "/dev/stdin" : input.path, ignored)) {
    return UsageError("--dead-letter names the input itself. Give it another file.");
  }
  bool ends_midline = false;
  if (std::filesystem::is_regular_file(path, ignored) &&
      !std::filesystem::is_empty(path, ignored)) {
    std::ifstream earlier(path, std::ios::binary);
    if (!StartsLikeDeadLetters(earlier)) {
      return UsageError(fmt::format(
          "{} exists and is not a dead-letter file. Give --dead-letter another file.", path));
    }
    ends_midline = earlier.seekg(-1, std::ios::end).get() != '\n';
    Note(fmt::format("{} already holds refused rows; new ones are added after them.", path));
  }
  path_ = path;
  file_.reset(std::fopen(path.c_str(), "ae"));
  if (!file_) return FileError("write", path);
  if (ends_midline) std::fputc('\n', file_.get());
  return absl::OkStatus();
}

absl::Status Refusals::Add(const std::vector<RefusedRow>& rows) {
  if (rows.empty()) return absl::OkStatus();
  const bool name_all = !file_ && !HasTerminal();
  std::string letters;
  for (const RefusedRow& row : rows) {
    if (++count_ <= kMostNamed || name_all) {
      Note(fmt::format("Refused {}: {}", DescribeRow(row.line, row.id), row.reason));
    } else if (count_ == kMostNamed + 1) {
      Note(file_ ? fmt::format("More rows are refused; {} has them all.", path_)
                 : "More rows are refused; send standard error to a file to see them all.");
    }
    if (file_) letters += formats::DeadLetterLine(row.line, row.id, row.reason, row.original);
  }
  if (!file_) return absl::OkStatus();
  // A pipe cannot be synced, and need not be.
  if (std::fwrite(letters.data(), 1, letters.size(), file_.get()) != letters.size() ||
      std::fflush(file_.get()) != 0 || (fdatasync(fileno(file_.get())) != 0 && errno != EINVAL)) {
    return FileError("write", path_);
  }
  return absl::OkStatus();
}

}  // namespace couchsync::cli
