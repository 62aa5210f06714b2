# What a hub sees: each test goes through gRPC into the real agent and a real CouchDB.
add_suite(spec agent_support fmt::fmt)
add_dependencies(spec_test couchdb-agent)
target_compile_definitions(spec_test PRIVATE DOCS_FOLDER="${PROJECT_SOURCE_DIR}/docs")
