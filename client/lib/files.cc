#include "client/lib/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/str_cat.h"

namespace couchsync {
namespace {

using OpenFile = std::unique_ptr<FILE, int (*)(FILE*)>;

OpenFile OpenPath(const std::filesystem::path& path, const char* mode) {
  return {std::fopen(path.c_str(), mode), &std::fclose};
}

}  // namespace

absl::Status FileError(std::string_view verb, const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("Cannot ", std::string(verb), " ", path.string()));
}

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  const OpenFile file = OpenPath(path, "re");
  if (!file) return FileError("read", path);
  std::string content;
  std::array<char, 4096> block;
  while (const size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
  }
  if (std::ferror(file.get())) return FileError("read", path);
  return content;
}

absl::Status ReplaceFile(const std::filesystem::path& path, std::string_view content) {
  // Renaming would put a file in the place of a device such as /dev/null.
  if (std::error_code error; std::filesystem::is_other(path, error)) {
    return absl::InvalidArgumentError(absl::StrCat(path.string(), " is not a regular file"));
  }
  const std::string draft = path.string() + ".couchsync-new";
  const OpenFile file = OpenPath(draft, "we");
  if (!file) return FileError("write", path);
  if (std::fwrite(content.data(), 1, content.size(), file.get()) != content.size() ||
      std::fflush(file.get()) != 0 || fsync(fileno(file.get())) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    absl::Status failure = FileError("write", path);
    std::remove(draft.c_str());
    return failure;
  }
  // The new name is durable only once its folder is.
  const OpenFile folder = OpenPath(path.has_parent_path() ? path.parent_path() : ".", "re");
  if (!folder || fsync(fileno(folder.get())) != 0) return FileError("write", path);
  return absl::OkStatus();
}

}  // namespace couchsync
