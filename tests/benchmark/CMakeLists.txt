pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(benchmark ${sources})
use_project_options(benchmark)
target_link_libraries(benchmark PRIVATE
  agent_couch agent_support couchsync_formats couchsync_lib CLI11::CLI11 fmt::fmt PkgConfig::RDKAFKA)
add_dependencies(benchmark couchdb-agent couchsync)
