add_suite(cli couchsync_cli agent_support)
add_dependencies(cli_test couchsync couchdb-agent)
