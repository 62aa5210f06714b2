add_module(couchsync_cli
  PUBLIC couchsync_lib couchsync_formats CLI11::CLI11 fmt::fmt
  PRIVATE agent_metrics agent_rpc couchsync_kafka CURL::libcurl OpenSSL::Crypto spdlog::spdlog)
target_compile_definitions(couchsync_cli PRIVATE COUCHSYNC_VERSION="${PROJECT_VERSION}")

add_executable(couchsync main.cc)
use_project_options(couchsync)
target_link_libraries(couchsync PRIVATE agent_allocator couchsync_cli)
