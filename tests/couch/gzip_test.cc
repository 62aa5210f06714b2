#include "service/couch/gzip.h"

#include <zlib.h>

#include <random>

#include "tests/couch/fixture.h"

namespace couchdb_agent::couch {
namespace {

std::string Gunzip(std::string compressed, size_t capacity) {
  std::string text(capacity, '\0');
  z_stream stream{};
  inflateInit2(&stream, MAX_WBITS + 16);
  stream.next_in = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_in = compressed.size();
  stream.next_out = reinterpret_cast<Bytef*>(text.data());
  stream.avail_out = text.size();
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  text.resize(stream.total_out);
  inflateEnd(&stream);
  return text;
}

TEST(Gzip, ZlibReadsBackTextOfAnySizeAndEntropy) {
  std::mt19937 random(1);
  for (const size_t size : {0, 1, 100, 65'535, 65'536, 1'000'000}) {
    for (const unsigned alphabet : {1, 16, 256}) {
      std::string text(size, '\0');
      for (char& c : text) c = static_cast<char>(random() % alphabet);
      ASSERT_OK_AND_ASSIGN(const std::string compressed, Gzip(text));
      EXPECT_TRUE(Gunzip(compressed, size + 1) == text) << size << " of " << alphabet;
      if (size > 1000 && alphabet < 256) {
        EXPECT_LT(compressed.size(), size * 3 / 4);
      }
    }
  }
}

}  // namespace
}  // namespace couchdb_agent::couch
