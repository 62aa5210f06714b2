#pragma once

#include <iconv.h>
#include <zlib.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "client/formats/descriptor.h"

namespace couchsync::formats {

// The text of a file or pipe, unzipped and converted to UTF-8, a piece at a time. One thread reads;
// Interrupt, bytes_read and size are safe from any.
class Input {
 public:
  static absl::StatusOr<std::unique_ptr<Input>> Open(const std::string& path);

  Input(Descriptor file, Descriptor wake, std::optional<uint64_t> size);
  ~Input();

  // The text that was read and not yet consumed. A NUL follows it, and it stays in place until
  // the next Fill.
  std::string_view pending() const { return std::string_view(text_).substr(consumed_); }
  void Consume(size_t bytes) { consumed_ += bytes; }

  // Nothing follows the pending text. An input that is cut off or damaged never gets here.
  bool at_end() const { return at_end_; }

  // Reads on, or returns false once when a pipe has kept the reader waiting.
  absl::StatusOr<bool> Fill();
  // The waiting of Fill, without the reading.
  absl::StatusOr<bool> Wait();

  // Takes the pending text, and all that follows, to be in this encoding.
  absl::Status ConvertFrom(const std::string& encoding);

  void Interrupt();
  bool interrupted() const { return interrupted_; }
  uint64_t bytes_read() const { return bytes_read_; }
  int64_t piped_lines() const { return piped_lines_; }
  std::optional<uint64_t> size() const { return size_; }

 private:
  enum class Packing { kUnknown, kPlain, kGzip };

  absl::Status Read(std::string& out);
  absl::Status Unpack(std::string& out);
  absl::Status Inflate(std::string& out);
  absl::Status Convert();

  const Descriptor file_;
  const Descriptor wake_;
  const std::optional<uint64_t> size_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<uint64_t> bytes_read_ = 0;
  std::chrono::steady_clock::duration waited_{};
  int64_t piped_lines_ = 0;
  bool idle_ = false;
  bool file_ended_ = false;

  Packing packing_ = Packing::kUnknown;
  std::string packed_;
  z_stream zip_{};
  bool inside_member_ = false;
  bool inflate_has_more_ = false;

  std::string encoding_;
  std::optional<iconv_t> converter_;
  std::string encoded_;

  std::string text_;
  size_t consumed_ = 0;
  bool at_end_ = false;
  // Held back until the text before the fault has been offered.
  absl::Status fault_;
};

}  // namespace couchsync::formats
