find_package(nlohmann_json CONFIG REQUIRED)

# Needs neither gRPC nor GoogleTest, so that ThreadSanitizer runs and the benchmark can use it.
# A helper that cannot do its job throws, which GoogleTest reports as the test's failure.
add_module(test_support
  PUBLIC agent_protocol nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE CURL::libcurl fmt::fmt ZLIB::ZLIB)

add_module(agent_support DIRECTORY agent PUBLIC test_support agent_stub PRIVATE fmt::fmt)

configure_file("${PROJECT_SOURCE_DIR}/deploy/scripts/run-couchdb" "${PROJECT_BINARY_DIR}/tests/run-couchdb"
  COPYONLY)
