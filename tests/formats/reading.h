#pragma once

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <vector>

#include "client/formats/descriptor.h"
#include "client/formats/source.h"

namespace couchsync::formats {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

using Lines = std::vector<std::string>;

// Options with the key `id` and these --type declarations.
Options ById(const std::vector<std::string>& types = {});

// What the agent's own mapping makes of a record, such as `put 7 {"id":7}`, `delete 7` or
// `refused line 3: reason. Remedy`.
std::string Describe(const Record& record);

struct Reading {
  std::vector<Record> records;
  absl::Status status;

  // Each record described, and then "error: ..." if the input failed.
  Lines Described() const;
};

Reading ReadPath(const std::string& path, const Options& options);
Reading ReadAsFile(std::string_view content, const Options& options,
                   std::string_view name = "input");

// Reads `content` from a file, and fails the test unless a pipe that brings one byte at a time
// gives the same.
Lines Read(std::string_view content, const Options& options = ById());

// A pipe that a source can open, in which each write is read on its own.
class Pipe {
 public:
  Pipe();
  std::string path() const;
  void Write(std::string_view bytes);
  void Close() { write_end_ = Descriptor(); }
  // Reads and drops whatever comes until the pipe is closed.
  void Drain();

 private:
  Descriptor read_end_;
  Descriptor write_end_;
};

inline testing::Matcher<std::string> Refused(int line, std::string_view text) {
  return AllOf(StartsWith("refused line " + std::to_string(line) + ":"), HasSubstr(text));
}

inline testing::Matcher<std::string> Fails(std::string_view text) {
  return AllOf(StartsWith("error: "), HasSubstr(text));
}

}  // namespace couchsync::formats
