add_library(example_merger MODULE "${PROJECT_SOURCE_DIR}/deploy/examples/merger/keep_locked.c")
use_project_options(example_merger)
target_include_directories(example_merger PRIVATE "${PROJECT_SOURCE_DIR}/service/write")
set_target_properties(example_merger PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_suite(write agent_write test_support)
add_dependencies(write_test example_merger)
