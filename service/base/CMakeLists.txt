add_module(agent_base PUBLIC absl::core_headers Threads::Threads)
