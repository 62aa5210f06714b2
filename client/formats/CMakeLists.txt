find_library(CSV_LIBRARY csv REQUIRED)

add_module(couchsync_formats
  PUBLIC agent_protocol
  PRIVATE absl::flat_hash_map absl::time fmt::fmt OpenSSL::Crypto simdjson::simdjson ZLIB::ZLIB
          "${CSV_LIBRARY}")
