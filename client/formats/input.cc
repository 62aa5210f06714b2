#include "client/formats/input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "client/formats/text.h"
#include "proto/support/status_macros.h"

namespace couchsync::formats {
namespace {

constexpr size_t kPieceBytes = 64 << 10;
constexpr std::string_view kGzipMagic = "\x1f\x8b";

// A fast pipe runs dry for moments, which should not cut batches short. Waits add up, so a steady
// trickle is reported as well.
constexpr std::chrono::milliseconds kPatience(10);

absl::Status CannotRead(std::string_view what, int error) {
  return absl::FailedPreconditionError(
      fmt::format("cannot read {}: {}", what, std::strerror(error)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Input>> Input::Open(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for its writer.
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat facts {};
  if (!file.valid() || fstat(file.get(), &facts) != 0) return CannotRead(path, errno);
  if (S_ISDIR(facts.st_mode)) return CannotRead(path, EISDIR);
  Descriptor wake(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!wake.valid()) return CannotRead(path, errno);
  std::optional<uint64_t> size;
  if (S_ISREG(facts.st_mode)) size = facts.st_size;
  return std::make_unique<Input>(std::move(file), std::move(wake), size);
}

Input::Input(Descriptor file, Descriptor wake, std::optional<uint64_t> size)
    : file_(std::move(file)), wake_(std::move(wake)), size_(size) {}

Input::~Input() {
  if (packing_ == Packing::kGzip) inflateEnd(&zip_);
  if (converter_) iconv_close(*converter_);
}

void Input::Interrupt() {
  interrupted_ = true;
  eventfd_write(wake_.get(), 1);
}

absl::StatusOr<bool> Input::Fill() {
  RETURN_IF_ERROR(fault_);
  text_.erase(0, std::exchange(consumed_, 0));
  std::string& unpacked = converter_ ? encoded_ : text_;
  if (!inflate_has_more_ && !file_ended_) {
    ASSIGN_OR_RETURN(const bool readable, Wait());
    if (!readable) return false;
    RETURN_IF_ERROR(Read(packing_ == Packing::kPlain ? unpacked : packed_));
  }
  fault_ = Unpack(unpacked);
  if (converter_) fault_.Update(Convert());
  at_end_ = file_ended_ && fault_.ok();
  return true;
}

absl::StatusOr<bool> Input::Wait() {
  while (!interrupted_) {
    if (size_) return true;
    if (!idle_ && waited_ >= kPatience) {
      idle_ = true;
      waited_ = {};
      return false;
    }
    std::array<pollfd, 2> watched = {{{file_.get(), POLLIN}, {wake_.get(), POLLIN}}};
    const auto start = std::chrono::steady_clock::now();
    const int ready = poll(watched.data(), watched.size(), idle_ ? -1 : kPatience.count());
    if (ready < 0 && errno != EINTR) return CannotRead("the input", errno);
    if (!idle_) waited_ += std::chrono::steady_clock::now() - start;
    if (watched[0].revents != 0 && !interrupted_) {
      idle_ = false;
      return true;
    }
  }
  return absl::CancelledError("interrupted");
}

absl::Status Input::Read(std::string& out) {
  const size_t held = out.size();
  out.resize(held + kPieceBytes);
  const ssize_t count = read(file_.get(), out.data() + held, kPieceBytes);
  const int error = errno;
  out.resize(held + std::max<ssize_t>(count, 0));
  if (count < 0) {
    return error == EINTR || error == EAGAIN ? absl::OkStatus() : CannotRead("the input", error);
  }
  bytes_read_ += count;
  if (!size_) piped_lines_ += std::count(out.end() - count, out.end(), '\n');
  file_ended_ = count == 0;
  return absl::OkStatus();
}

absl::Status Input::Unpack(std::string& out) {
  if (packing_ == Packing::kUnknown) {
    if (packed_.size() < kGzipMagic.size() && !file_ended_) return absl::OkStatus();
    packing_ = packed_.starts_with(kGzipMagic) ? Packing::kGzip : Packing::kPlain;
    if (packing_ == Packing::kPlain) {
      out += std::exchange(packed_, {});
    } else if (inflateInit2(&zip_, MAX_WBITS + 16) != Z_OK) {
      return CannotRead("the input", ENOMEM);
    }
  }
  return packing_ == Packing::kGzip ? Inflate(out) : absl::OkStatus();
}

absl::Status Input::Inflate(std::string& out) {
  if (file_ended_) {
    if (!inside_member_) return absl::OkStatus();
    return absl::DataLossError("the gzip data is cut off. Fetch or compress the file again");
  }
  const size_t held = out.size();
  out.resize(held + kPieceBytes);
  zip_.next_in = reinterpret_cast<Bytef*>(packed_.data());
  zip_.avail_in = packed_.size();
  zip_.next_out = reinterpret_cast<Bytef*>(out.data() + held);
  zip_.avail_out = kPieceBytes;
  inside_member_ |= !packed_.empty();
  const int result = inflate(&zip_, Z_NO_FLUSH);
  out.resize(out.size() - zip_.avail_out);
  packed_.erase(0, packed_.size() - zip_.avail_in);
  inflate_has_more_ = !packed_.empty() || zip_.avail_out == 0;
  if (result == Z_STREAM_END) {
    // Gzip files that were joined are one gzip file.
    inside_member_ = false;
    inflateReset(&zip_);
  } else if (result != Z_OK && result != Z_BUF_ERROR) {
    return absl::DataLossError(
        fmt::format("the gzip data is damaged ({}). Fetch or compress the file again",
                    zip_.msg != nullptr ? zip_.msg : zError(result)));
  }
  return absl::OkStatus();
}

absl::Status Input::ConvertFrom(const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    return absl::InvalidArgumentError(
        fmt::format("--encoding {} is not known. `iconv -l` lists the names, such as windows-1252",
                    Show(encoding)));
  }
  converter_ = converter;
  encoding_ = encoding;
  encoded_ = pending();
  text_.clear();
  consumed_ = 0;
  fault_.Update(Convert());
  at_end_ &= fault_.ok();
  return absl::OkStatus();
}

absl::Status Input::Convert() {
  char* in = encoded_.data();
  size_t in_left = encoded_.size();
  int error = E2BIG;
  while (converter_ && error == E2BIG) {
    size_t out_left = kPieceBytes;
    text_.resize(text_.size() + out_left);
    char* out = text_.data() + text_.size() - out_left;
    const size_t result = iconv(*converter_, &in, &in_left, &out, &out_left);
    error = result == static_cast<size_t>(-1) ? errno : 0;
    text_.resize(text_.size() - out_left);
  }
  encoded_.erase(0, encoded_.size() - in_left);
  // EINVAL is a character whose other bytes are still to come.
  if (error == 0 || (error == EINVAL && !file_ended_)) return absl::OkStatus();
  return absl::DataLossError(
      fmt::format("the input is not {} text. Name its encoding with --encoding", encoding_));
}

}  // namespace couchsync::formats
