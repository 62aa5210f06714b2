#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/options.h"
#include "client/formats/record.h"

namespace couchsync::formats {

// What a read came to.
enum class Step {
  kRecord,
  // A pipe has nothing more just now: send what is held. The next read waits.
  kIdle,
  kEnd,
};

// The records of a file or pipe, in order and in bounded memory. The same bytes and options always
// give the same records. One thread reads; the other calls are safe from any thread.
class Source {
 public:
  // Opens `path`, or standard input for "-". It reads nothing yet, so it never waits.
  static absl::StatusOr<std::unique_ptr<Source>> Open(const std::string& path, Options options);

  ~Source();

  // Overwrites `record` with the next one. A bad row is a record of its own; an error means that
  // the input as a whole cannot be read on, and its message gives the cause and the remedy. Its
  // code is kInvalidArgument when the options do not fit the input, and kCancelled after Interrupt.
  absl::StatusOr<Step> Next(Record& record);

  // After kIdle: waits as the next read would, but takes nothing from the pipe.
  void AwaitInput();
  // How many line breaks have been taken from a pipe. For the thread that reads.
  int64_t piped_lines() const;

  // Ends a read that waits, and every later one. A signal handler may call it.
  void Interrupt();

  // How much of the file, compressed or not, has been read.
  uint64_t bytes_read() const;
  // The size of a regular file.
  std::optional<uint64_t> size() const;

 private:
  class Impl;
  explicit Source(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace couchsync::formats
