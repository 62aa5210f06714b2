add_subdirectories()
