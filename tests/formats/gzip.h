#pragma once

#include <zlib.h>

#include <string>

namespace couchsync::formats {

inline std::string Gzip(std::string text) {
  z_stream zip{};
  deflateInit2(&zip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&zip, text.size()), '\0');
  zip.next_in = reinterpret_cast<Bytef*>(text.data());
  zip.avail_in = text.size();
  zip.next_out = reinterpret_cast<Bytef*>(packed.data());
  zip.avail_out = packed.size();
  deflate(&zip, Z_FINISH);
  packed.resize(zip.total_out);
  deflateEnd(&zip);
  return packed;
}

}  // namespace couchsync::formats
