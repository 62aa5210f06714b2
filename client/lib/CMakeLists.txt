add_module(couchsync_lib PUBLIC agent_stub PRIVATE absl::random_random Threads::Threads)
