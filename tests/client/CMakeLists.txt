add_suite(client couchsync_lib agent_support fmt::fmt)
add_dependencies(client_test couchdb-agent)
