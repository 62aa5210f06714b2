#include "tests/support/files.h"

#include <atomic>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/support/janitor.h"

namespace couchdb_agent::test {

namespace fs = std::filesystem;

TempDir::TempDir() {
  static std::atomic<int> count = 0;
  path_ = fs::path(Janitor::Get().folder()) / std::to_string(++count);
  fs::create_directory(path_);
}

TempDir::~TempDir() {
  std::error_code left_to_the_janitor;
  fs::remove_all(path_, left_to_the_janitor);
}

std::string TempDir::File(std::string_view name) const { return fs::path(path_) / name; }

std::string TempDir::Write(std::string_view name, std::string_view content) const {
  std::string path = File(name);
  WriteFile(path, content);
  return path;
}

std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void WriteFile(const std::string& path, std::string_view content) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw std::runtime_error("cannot write " + path);
}

std::string ProgramPath(std::string_view name) {
  // Found at run time: a path compiled in would defeat the compiler cache across checkouts.
  const fs::path tests_bin = fs::read_symlink("/proc/self/exe").parent_path();
  return (tests_bin / "../../bin" / name).lexically_normal();
}

}  // namespace couchdb_agent::test
