pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET GLOBAL rdkafka>=2.0)

add_module(couchsync_kafka
  PUBLIC couchsync_lib couchsync_formats prometheus-cpp::core PkgConfig::rdkafka
  PRIVATE fmt::fmt)
