find_path(GRPC_PROTO_DIR grpc/health/v1/health.proto PATHS /usr/share/grpc-proto REQUIRED)

set(generated "${PROJECT_BINARY_DIR}/generated")
set(config "${generated}/service/rpc/agent_config.pb")
set(health "${generated}/grpc/health/v1/health.pb")
add_custom_command(
  OUTPUT "${config}.cc" "${config}.h" "${health}.cc" "${health}.h"
  COMMAND protobuf::protoc -I "${PROJECT_SOURCE_DIR}/proto" -I "${PROJECT_SOURCE_DIR}"
          -I "${GRPC_PROTO_DIR}" -I "${Protobuf_INCLUDE_DIRS}" --cpp_out "${generated}"
          service/rpc/agent_config.proto grpc/health/v1/health.proto
  DEPENDS agent_config.proto)
add_library(agent_rpc_messages STATIC "${config}.cc" "${health}.cc")
set_target_properties(agent_rpc_messages PROPERTIES UNITY_BUILD OFF)
target_link_libraries(agent_rpc_messages PUBLIC agent_messages)

add_module(agent_rpc
  PUBLIC agent_rpc_messages agent_protocol gRPC::grpc++ spdlog::spdlog
  PRIVATE agent_base agent_couch agent_feed agent_mapping agent_metrics agent_write
          gRPC::grpc++_reflection OpenSSL::SSL fmt::fmt simdjson::simdjson)

add_executable(couchdb-agent main.cc)
use_project_options(couchdb-agent)
target_compile_definitions(couchdb-agent PRIVATE AGENT_VERSION="${PROJECT_VERSION}")
target_link_libraries(couchdb-agent PRIVATE agent_allocator agent_rpc CLI11::CLI11)
