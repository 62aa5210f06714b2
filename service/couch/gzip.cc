#include "service/couch/gzip.h"

#include <fmt/core.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <cstdint>
#include <memory>

#include "proto/support/error.h"

namespace couchdb_agent::couch {
namespace {

struct Deflater {
  isal_zstream stream;
  std::array<uint8_t, ISAL_DEF_LVL1_DEFAULT> workspace;
};

}  // namespace

absl::StatusOr<std::string> Gzip(std::string_view text) {
  thread_local const auto deflater = std::make_unique<Deflater>();
  // Text that does not compress is stored as it is, with a few bytes of framing for each 64 KiB.
  const size_t bound = text.size() + text.size() / 1024 + 512;
  const auto output = std::make_unique_for_overwrite<char[]>(bound);

  isal_zstream& stream = deflater->stream;
  isal_deflate_stateless_init(&stream);
  stream.gzip_flag = IGZIP_GZIP;
  stream.level = 1;
  stream.level_buf = deflater->workspace.data();
  stream.level_buf_size = deflater->workspace.size();
  stream.end_of_stream = 1;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<uint8_t*>(output.get());
  stream.avail_out = bound;
  if (const int result = isal_deflate_stateless(&stream); result != COMP_OK) {
    return MakeError(v1::ERROR_CODE_INTERNAL, fmt::format("gzip failed with code {}", result));
  }
  return std::string(output.get(), stream.total_out);
}

}  // namespace couchdb_agent::couch
