file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(benchmark ${sources})
use_project_options(benchmark)
target_link_libraries(benchmark PRIVATE
  agent_couch agent_support couchsync_formats couchsync_lib kafka_support CLI11::CLI11 fmt::fmt)
add_dependencies(benchmark couchdb-agent couchsync)
