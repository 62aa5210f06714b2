#include "client/lib/receipts.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

namespace couchsync {
namespace {

// Where each kind of lock starts. No receipt reaches the second.
constexpr int64_t kReceiptOffset = 0;
constexpr int64_t kCaughtUpOffset = 2 * kNoReceipts;

void PostCount(int fd, int64_t offset, int64_t count) {
  struct flock lock = {
      .l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = count + 1};
  if (IsPipe(fd)) fcntl(fd, F_OFD_SETLK, &lock);
}

std::optional<int64_t> PostedCount(int fd, int64_t offset) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
  if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_len - 1;
}

}  // namespace

void GiveReceipt(int fd, int64_t lines) { PostCount(fd, kReceiptOffset, lines); }

std::optional<int64_t> ReadReceipt(int fd) { return PostedCount(fd, kReceiptOffset); }

CaughtUpNotice::CaughtUpNotice(int fd, int64_t lines) : fd_(fd) {
  PostCount(fd, kCaughtUpOffset, lines);
}

CaughtUpNotice::~CaughtUpNotice() {
  struct flock lock = {.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = kCaughtUpOffset};
  fcntl(fd_, F_OFD_SETLK, &lock);
}

std::optional<int64_t> CountEarlierLines(int fd) {
  // The order matters: a reader locks before its first read, and ends its notice before each read.
  if (UnreadBytes(fd) > 0) return std::nullopt;
  if (ReadReceipt(fd).value_or(kNoReceipts) == kNoReceipts) return 0;
  return PostedCount(fd, kCaughtUpOffset);
}

int UnreadBytes(int fd) {
  int unread = 0;
  ioctl(fd, FIONREAD, &unread);
  return unread;
}

bool IsPipe(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode);
}

}  // namespace couchsync
