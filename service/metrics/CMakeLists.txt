find_package(civetweb CONFIG REQUIRED)

add_module(agent_metrics
  PUBLIC agent_base agent_protocol absl::time prometheus-cpp::core
  PRIVATE civetweb::civetweb fmt::fmt)
target_compile_definitions(agent_metrics PRIVATE METRICS_BUILD_VERSION="${PROJECT_VERSION}")
