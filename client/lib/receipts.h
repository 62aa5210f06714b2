#pragma once

// Acknowledgements that travel backwards through a pipe, so that the writer's checkpoint can wait
// until the reader has stored a line, not just taken it. The reader holds a read lock on its end,
// one byte longer than the count of lines that it has dealt with, and the writer asks the kernel
// for that length. The lock blocks nothing, needs no name, and goes away with its process.

#include <cstdint>
#include <optional>

namespace couchsync {

// In place of a count: the reader will store nothing before its input ends, so the writer should
// neither wait for it nor move its checkpoint.
inline constexpr int64_t kNoReceipts = int64_t{1} << 60;

// Says that the first `lines` lines from the pipe `fd` are dealt with; the count never goes down.
// Give a receipt for 0 before the first read. Does nothing unless `fd` is a pipe.
void GiveReceipt(int fd, int64_t lines);

// The count last given by the reader of the pipe `fd`, if it gives receipts and is still running.
std::optional<int64_t> ReadReceipt(int fd);

// While it lives, says that the reader of the pipe `fd` has taken `lines` lines and is taking no
// more. Receipts count from the pipe's first line, and this tells a later writer where its own
// begin.
class CaughtUpNotice {
 public:
  CaughtUpNotice(int fd, int64_t lines);
  ~CaughtUpNotice();
  CaughtUpNotice(const CaughtUpNotice&) = delete;
  CaughtUpNotice& operator=(const CaughtUpNotice&) = delete;

 private:
  const int fd_;
};

// For the only writer of the pipe `fd`, before it writes: the receipt at which its own lines will
// begin. There is none while the reader is still taking an earlier writer's lines.
std::optional<int64_t> CountEarlierLines(int fd);

// The bytes that wait in the pipe `fd`.
int UnreadBytes(int fd);

bool IsPipe(int fd);

}  // namespace couchsync
