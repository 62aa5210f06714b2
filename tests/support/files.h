#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace couchdb_agent::test {

// A new folder that is removed with this object, or when the program ends in any way.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  const std::string& path() const { return path_; }

  // The path of `name` in this folder.
  std::string File(std::string_view name) const;

  // Creates or replaces the file `name`, and returns its path.
  std::string Write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

std::string ReadFile(const std::string& path);
void WriteFile(const std::string& path, std::string_view content);

// The path of a program of this build, such as "couchsync". A suite that runs one names its target
// in add_dependencies.
std::string ProgramPath(std::string_view name);

}  // namespace couchdb_agent::test
