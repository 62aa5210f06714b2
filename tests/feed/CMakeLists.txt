add_suite(feed test_support agent_feed fmt::fmt)
add_dependencies(feed_test couchsync)
