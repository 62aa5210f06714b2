#include "service/rpc/files.h"

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <system_error>

#include "proto/support/error.h"

namespace couchdb_agent::rpc {

absl::StatusOr<std::string> ReadSettingFile(std::string_view setting, const std::string& path) {
  constexpr uintmax_t kMaxFileBytes = 4 << 20;
  const auto unreadable = [&](std::string_view why) {
    return MakeError(v1::ERROR_CODE_INVALID_CONFIGURATION,
                     fmt::format("{} names {}, which cannot be read: {}", setting, path, why));
  };
  // Only a regular file has a size, so this also keeps a pipe or a device from being opened.
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) return unreadable("it is not a regular file");
  if (error) return unreadable(error.message());
  if (size > kMaxFileBytes) return unreadable("it is larger than 4 MiB");
  std::ifstream file(path, std::ios::binary);
  if (!file) return unreadable(std::generic_category().message(errno));
  return std::string(std::istreambuf_iterator<char>(file), {});
}

}  // namespace couchdb_agent::rpc
