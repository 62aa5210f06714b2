add_suite(mapping agent_mapping test_support absl::time simdjson::simdjson)
