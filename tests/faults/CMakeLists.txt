add_module(fault_model DIRECTORY model PUBLIC agent_support PRIVATE absl::time couchsync_lib fmt::fmt)

add_suite(faults agent_couch fault_model fmt::fmt)
add_dependencies(faults_test couchdb-agent couchsync)
set_tests_properties(faults PROPERTIES COST 120)

add_executable(long_faults model/main.cc)
use_project_options(long_faults)
target_link_libraries(long_faults PRIVATE fault_model CLI11::CLI11)
add_dependencies(long_faults couchdb-agent)
