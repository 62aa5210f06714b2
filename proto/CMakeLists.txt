set(generated "${PROJECT_BINARY_DIR}/generated")
file(MAKE_DIRECTORY "${generated}")
file(GLOB protos CONFIGURE_DEPENDS couchdb/agent/v1/*.proto)

set(message_sources ${protos})
list(TRANSFORM message_sources REPLACE "^${CMAKE_CURRENT_SOURCE_DIR}(.*)proto$" "${generated}\\1pb.cc")
set(message_headers ${message_sources})
list(TRANSFORM message_headers REPLACE "cc$" "h")
set(stub "${generated}/couchdb/agent/v1/agent.grpc.pb")

add_custom_command(
  OUTPUT ${message_sources} ${message_headers}
  COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}" -I "${Protobuf_INCLUDE_DIRS}"
          --cpp_out "${generated}" ${protos}
  DEPENDS ${protos})
add_custom_command(
  OUTPUT "${stub}.cc" "${stub}.h"
  COMMAND protobuf::protoc -I "${CMAKE_CURRENT_SOURCE_DIR}" -I "${Protobuf_INCLUDE_DIRS}"
          --grpc_out "${generated}" "--plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>"
          "${CMAKE_CURRENT_SOURCE_DIR}/couchdb/agent/v1/agent.proto"
  DEPENDS ${protos})

add_library(agent_messages STATIC ${message_sources})
set_target_properties(agent_messages PROPERTIES UNITY_BUILD OFF)
target_include_directories(agent_messages SYSTEM PUBLIC "$<BUILD_INTERFACE:${generated}>")
target_link_libraries(agent_messages PUBLIC protobuf::libprotobuf)

# The messages and their helpers, without gRPC: all that the core modules see of the protocol.
add_module(agent_protocol DIRECTORY support
  PUBLIC agent_messages absl::status absl::statusor absl::strings absl::cord
  PRIVATE fmt::fmt simdjson::simdjson)

add_library(agent_stub STATIC "${stub}.cc")
set_target_properties(agent_stub PROPERTIES UNITY_BUILD OFF)
target_link_libraries(agent_stub PUBLIC agent_protocol gRPC::grpc++)
