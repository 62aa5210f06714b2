add_suite(rpc agent_rpc agent_support fmt::fmt)
add_dependencies(rpc_test couchdb-agent couchsync example_merger)
target_compile_definitions(rpc_test PRIVATE
  DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs" EXAMPLE_MERGER="$<TARGET_FILE:example_merger>")
