add_suite(formats couchsync_formats agent_mapping test_support fmt::fmt ZLIB::ZLIB)

add_executable(formats_speed speed/main.cc)
use_project_options(formats_speed)
target_link_libraries(formats_speed PRIVATE couchsync_formats test_support fmt::fmt ZLIB::ZLIB)
