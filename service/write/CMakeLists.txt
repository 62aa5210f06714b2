add_module(agent_write
  PUBLIC agent_base agent_couch agent_mapping agent_metrics absl::flat_hash_map absl::node_hash_map
  PRIVATE absl::flat_hash_set fmt::fmt spdlog::spdlog ZLIB::ZLIB ${CMAKE_DL_LIBS})
