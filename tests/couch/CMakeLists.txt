add_suite(couch agent_couch test_support fmt::fmt OpenSSL::Crypto ZLIB::ZLIB)
