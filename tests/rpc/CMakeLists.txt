add_suite(rpc agent_rpc agent_support fmt::fmt)
add_dependencies(rpc_test couchdb-agent)
target_compile_definitions(rpc_test PRIVATE DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs")
