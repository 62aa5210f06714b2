add_module(agent_base PUBLIC absl::core_headers Threads::Threads)

# For the programs. Rows are freed in another order than they were made, and glibc's allocator
# spends a fifth of the agent's time on that. A sanitizer brings its own.
add_library(agent_allocator OBJECT allocator/options.cc)
use_project_options(agent_allocator)
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET GLOBAL jemalloc)
  target_link_libraries(agent_allocator PUBLIC PkgConfig::JEMALLOC)
endif()
