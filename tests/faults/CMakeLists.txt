add_suite(faults test_support)
