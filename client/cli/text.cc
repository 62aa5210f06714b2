#include "client/cli/text.h"

#include <openssl/sha.h>

#include <array>

#include "absl/strings/ascii.h"
#include "fmt/format.h"

namespace couchsync::cli {

std::string Printable(std::string_view text) {
  std::string printable;
  for (const char c : text) {
    if (absl::ascii_iscntrl(c)) {
      printable += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      printable += c;
    }
  }
  return printable;
}

std::string Grouped(int64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string Counted(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", Grouped(number), noun, number == 1 ? "" : "s");
}

std::string ShortHash(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest;
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + 6, ""));
}

}  // namespace couchsync::cli
