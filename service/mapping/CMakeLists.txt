add_module(agent_mapping
  PUBLIC agent_protocol
  PRIVATE absl::flat_hash_map absl::flat_hash_set absl::time fmt::fmt simdjson::simdjson)
