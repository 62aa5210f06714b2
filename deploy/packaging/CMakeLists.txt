# What `cmake --install` and the Debian package hold. Paths are listed in docs/install.md.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(include_dir "${CMAKE_INSTALL_INCLUDEDIR}/couchdb-agent")
set(data_dir "${CMAKE_INSTALL_DATADIR}/couchdb-agent")
set(cmake_dir "${CMAKE_INSTALL_LIBDIR}/cmake/couchdb-agent")
set(source "${PROJECT_SOURCE_DIR}")

install(TARGETS couchdb-agent couchsync)
install(FILES couchdb-agent.service DESTINATION lib/systemd/system)
install(DIRECTORY "${source}/proto/couchdb" DESTINATION "${data_dir}/proto")
install(DIRECTORY "${source}/helm/couchdb-agent/files/" DESTINATION "${data_dir}/monitoring")
install(DIRECTORY "${source}/docs" TYPE DOC)
# What the manual links to, at the same paths as in the source.
foreach(folder deploy/examples helm/couchdb-agent proto/couchdb)
  install(DIRECTORY "${source}/${folder}/" DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}"
    PATTERN node_modules EXCLUDE PATTERN build EXCLUDE)
endforeach()
foreach(file deploy/scripts/setup.sh service/write/couchdb_agent_merger.h)
  cmake_path(GET file PARENT_PATH folder)
  install(FILES "${source}/${file}" DESTINATION "${CMAKE_INSTALL_DOCDIR}/${folder}")
endforeach()
install(FILES "${source}/service/write/couchdb_agent_merger.h" TYPE INCLUDE)

# The client library, as couchdb-agent::client, with the protocol libraries that it links.
set_target_properties(couchsync_lib PROPERTIES EXPORT_NAME client)
target_compile_features(couchsync_lib INTERFACE cxx_std_20)
install(TARGETS couchsync_lib agent_stub agent_protocol agent_messages EXPORT client
  ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/couchdb-agent"
  INCLUDES DESTINATION "${include_dir}")
install(DIRECTORY "${source}/client/lib" DESTINATION "${include_dir}/client"
  FILES_MATCHING PATTERN *.h)
install(DIRECTORY "${source}/proto/support" DESTINATION "${include_dir}/proto"
  FILES_MATCHING PATTERN *.h)
install(DIRECTORY "${PROJECT_BINARY_DIR}/generated/couchdb" DESTINATION "${include_dir}"
  FILES_MATCHING PATTERN *.h)
install(EXPORT client NAMESPACE couchdb-agent:: FILE targets.cmake DESTINATION "${cmake_dir}")
write_basic_package_version_file(couchdb-agent-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES couchdb-agent-config.cmake
  "${CMAKE_CURRENT_BINARY_DIR}/couchdb-agent-config-version.cmake" DESTINATION "${cmake_dir}")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The couchdb-agent project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Writes table snapshots and change streams to Apache CouchDB")
set(CPACK_PACKAGE_DESCRIPTION
  "The gRPC service, its command line couchsync, the protocol and the C++ client library.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "libfmt-dev, libgrpc++-dev, libprotobuf-dev, libsimdjson-dev, protobuf-compiler-grpc")
include(CPack)
