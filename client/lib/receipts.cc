#include "client/lib/receipts.h"

#include <fcntl.h>
#include <sys/stat.h>

namespace couchsync {

void GiveReceipt(int fd, int64_t lines) {
  struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = lines + 1};
  if (IsPipe(fd)) fcntl(fd, F_OFD_SETLK, &lock);
}

std::optional<int64_t> ReadReceipt(int fd) {
  struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
  if (fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return std::nullopt;
  return lock.l_len - 1;
}

bool IsPipe(int fd) {
  struct stat file {};
  return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode);
}

}  // namespace couchsync
