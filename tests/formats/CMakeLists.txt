add_suite(formats couchsync_formats agent_mapping test_support fmt::fmt ZLIB::ZLIB)
