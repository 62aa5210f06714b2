# find_package(couchdb-agent) gives the client library as couchdb-agent::client.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(Protobuf)
find_dependency(absl CONFIG)
find_dependency(fmt CONFIG)
find_dependency(gRPC CONFIG)
find_dependency(simdjson CONFIG)

include("${CMAKE_CURRENT_LIST_DIR}/targets.cmake")
