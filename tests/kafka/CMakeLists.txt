# Needs no GoogleTest, so that the benchmark can use it.
add_module(kafka_support DIRECTORY support PUBLIC test_support PkgConfig::rdkafka)

add_suite(kafka kafka_support agent_support couchsync_kafka fmt::fmt)
add_dependencies(kafka_test couchsync couchdb-agent example_merger)
target_compile_definitions(kafka_test PRIVATE EXAMPLE_MERGER="$<TARGET_FILE:example_merger>")
