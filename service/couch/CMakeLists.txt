pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET GLOBAL libisal)

add_module(agent_couch
  PUBLIC agent_base agent_mapping agent_metrics agent_protocol absl::time simdjson::simdjson
  PRIVATE CURL::libcurl OpenSSL::Crypto PkgConfig::ISAL ZLIB::ZLIB absl::cleanup absl::random_random fmt::fmt spdlog::spdlog)
