#include "client/cli/changes_output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <string>
#include <utility>

#include "client/cli/console.h"
#include "client/lib/files.h"
#include "client/lib/receipts.h"
#include "client/lib/retry.h"
#include "proto/support/status_macros.h"

namespace couchsync::cli {
namespace {

constexpr std::chrono::milliseconds kCheckpointInterval{200};
constexpr std::chrono::milliseconds kReaderPollInterval{20};
// How long a reader is waited for after a stop request.
constexpr std::chrono::seconds kReaderGrace{2};
// A reader that has read nothing for this long is not a `load` that is still starting.
constexpr std::chrono::seconds kReaderStartTime{10};
constexpr int kPipeBytes = 1 << 20;

// The events of standard output, after waiting up to `timeout` for room.
int PollOutput(std::chrono::milliseconds timeout) {
  pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
  poll(&output, 1, static_cast<int>(timeout.count()));
  return output.revents;
}

bool ReaderIsGone() { return (PollOutput({}) & POLLERR) != 0; }

absl::Status OutputError(int error) {
  return absl::UnavailableError(std::string("Cannot write the changes: ") + std::strerror(error));
}

}  // namespace

ChangesOutput::ChangesOutput(std::filesystem::path checkpoint_file, std::stop_token stop)
    : checkpoint_file_(std::move(checkpoint_file)),
      stop_(std::move(stop)),
      pipe_(IsPipe(STDOUT_FILENO)),
      reader_(pipe_ ? Reader::kUnknown : Reader::kSilent) {
  if (pipe_) fcntl(STDOUT_FILENO, F_SETPIPE_SZ, kPipeBytes);
  if (checkpoint_file_.empty()) return;
  saver_ = std::jthread([this](const std::stop_token& done) {
    while (SleepFor(kCheckpointInterval, done)) {
      const std::lock_guard lock(mutex_);
      Save();
    }
  });
}

absl::Status ChangesOutput::Write(std::string_view lines, int64_t count, FeedCheckpoint next) {
  if (ReaderIsGone()) return OutputError(EPIPE);
  if (pipe_ && !checkpoint_file_.empty() && lines_ == 0 && count > 0) RETURN_IF_ERROR(AwaitTurn());
  RETURN_IF_ERROR(WriteAll(lines));
  if (checkpoint_file_.empty()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  lines_ += count;
  bytes_ += std::ssize(lines);
  if (count > 0 && !first_write_) first_write_ = Clock::now();
  if (count == 0 && !marks_.empty()) marks_.pop_back();
  marks_.push_back({lines_, std::move(next)});
  // This pins `now`, and finds a file that cannot be written, before anything else is read.
  if (saved_.seq.empty()) Save();
  return status_;
}

absl::Status ChangesOutput::AwaitTurn() {
  while (!ReaderIsGone()) {
    if (const std::optional<int64_t> earlier = CountEarlierLines(STDOUT_FILENO)) {
      const std::lock_guard lock(mutex_);
      earlier_lines_ = *earlier;
      return absl::OkStatus();
    }
    if (!SleepFor(kReaderPollInterval, stop_)) return absl::CancelledError("The reader is busy");
  }
  return OutputError(EPIPE);
}

absl::Status ChangesOutput::WriteAll(std::string_view text) {
  auto deadline = Clock::time_point::max();
  while (!text.empty()) {
    if (stop_.stop_requested()) deadline = std::min(deadline, Clock::now() + kReaderGrace);
    if (Clock::now() > deadline) return absl::CancelledError("The reader has stalled");
    if (PollOutput(kReaderPollInterval) == 0) continue;
    // No more than a pipe is sure to take, so that a stalled reader cannot hold up a stop.
    const size_t most = pipe_ ? std::min<size_t>(text.size(), PIPE_BUF) : text.size();
    const ssize_t written = write(STDOUT_FILENO, text.data(), most);
    if (written < 0 && errno != EINTR && errno != EAGAIN) return OutputError(errno);
    if (written > 0) text.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status ChangesOutput::Finish() {
  saver_ = {};
  const std::lock_guard lock(mutex_);
  auto deadline = Clock::time_point::max();
  for (Save(); status_.ok() && !marks_.empty() && Clock::now() < deadline; Save()) {
    if (reader_ == Reader::kDeclines) {
      Note("The checkpoint stays where it was: the reader does not confirm what it stores.");
      break;
    }
    if (stop_.stop_requested()) deadline = std::min(deadline, Clock::now() + kReaderGrace);
    if (ReaderIsGone()) return stop_.stop_requested() ? absl::OkStatus() : OutputError(EPIPE);
    std::this_thread::sleep_for(kReaderPollInterval);
  }
  return status_;
}

void ChangesOutput::Save() {
  const int64_t passed = LinesPassed();
  FeedCheckpoint next = saved_;
  for (; !marks_.empty() && marks_.front().lines <= passed; marks_.pop_front()) {
    next = std::move(marks_.front().next);
  }
  if (!status_.ok() || next == saved_) return;
  // Pipes and terminals cannot be synced.
  if (fdatasync(STDOUT_FILENO) != 0 && errno != EINVAL) status_ = OutputError(errno);
  if (status_.ok()) status_ = ReplaceFile(checkpoint_file_, SerializeCheckpoint(next) + "\n");
  saved_ = std::move(next);
}

int64_t ChangesOutput::LinesPassed() {
  if (reader_ == Reader::kSilent) return pipe_ && ReaderIsGone() ? 0 : lines_;
  // A reader locks before it reads, so these three questions are asked in this order.
  const int unread = UnreadBytes(STDOUT_FILENO);
  if (const std::optional<int64_t> receipt = ReadReceipt(STDOUT_FILENO)) {
    reader_ = *receipt == kNoReceipts ? Reader::kDeclines : Reader::kGivesReceipts;
    return reader_ == Reader::kDeclines ? 0 : *receipt - earlier_lines_;
  }
  if (reader_ != Reader::kUnknown || !first_write_ || ReaderIsGone()) return 0;
  if (unread >= bytes_ && Clock::now() < *first_write_ + kReaderStartTime) return 0;
  reader_ = Reader::kSilent;
  return lines_;
}

}  // namespace couchsync::cli
