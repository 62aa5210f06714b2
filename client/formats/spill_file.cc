#include "client/formats/spill_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "proto/support/status_macros.h"

namespace couchsync::formats {

absl::Status SpillFile::Append(std::string_view bytes) {
  if (!file_.valid()) RETURN_IF_ERROR(Create());
  while (!bytes.empty()) {
    const ssize_t count = write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return Failure(errno);
    bytes.remove_prefix(count);
    size_ += count;
  }
  return absl::OkStatus();
}

absl::Status SpillFile::Read(uint64_t offset, char* out, size_t bytes) const {
  const ssize_t count = pread(file_.get(), out, bytes, static_cast<off_t>(offset));
  if (count < 0) return Failure(errno);
  return static_cast<size_t>(count) == bytes ? absl::OkStatus() : Failure(EIO);
}

absl::Status SpillFile::Create() {
  // Unlike /tmp, /var/tmp is seldom kept in memory; a container may lack it, though.
  const char* chosen = std::getenv("TMPDIR");
  folder_ = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
  if (chosen != nullptr && *chosen != '\0') folder_ = chosen;
  std::string path = folder_ + "/couchsync-XXXXXX";
  file_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
  return file_.valid() && unlink(path.c_str()) == 0 ? absl::OkStatus() : Failure(errno);
}

absl::Status SpillFile::Failure(int error) const {
  return absl::ResourceExhaustedError(
      fmt::format("cannot use a temporary file in {}: {}. Set TMPDIR to a folder with room",
                  folder_, std::strerror(error)));
}

absl::StatusOr<bool> SpilledRun::Advance(const SpillFile& file, size_t buffer_bytes) {
  position_ += std::exchange(entry_bytes_, 0);
  if (position_ == buffer_.size() && next_ == end_) return false;
  RETURN_IF_ERROR(Hold(sizeof(EntrySizes), file, buffer_bytes));
  entry_bytes_ = SizesAt(buffer_.data() + position_).total();
  RETURN_IF_ERROR(Hold(entry_bytes_, file, buffer_bytes));
  return true;
}

absl::Status SpilledRun::Hold(size_t bytes, const SpillFile& file, size_t buffer_bytes) {
  const size_t held = buffer_.size() - position_;
  if (held >= bytes) return absl::OkStatus();
  const size_t more = std::min<uint64_t>(std::max(bytes, buffer_bytes) - held, end_ - next_);
  buffer_.erase(0, std::exchange(position_, 0));
  buffer_.resize(held + more);
  // One huge entry must not leave every run with a huge buffer.
  if (buffer_.capacity() > 2 * buffer_.size()) buffer_.shrink_to_fit();
  return file.Read(std::exchange(next_, next_ + more), buffer_.data() + held, more);
}

}  // namespace couchsync::formats
