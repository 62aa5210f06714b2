# A project of its own, which links the installed client library.
cmake_minimum_required(VERSION 3.25)
project(cpp-hub LANGUAGES C CXX)

find_package(couchdb-agent 0.1 REQUIRED)

add_executable(hub hub.cc)
target_link_libraries(hub PRIVATE couchdb-agent::client)
