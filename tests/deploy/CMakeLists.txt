# Each NAME_test.sh is the test deploy_NAME.
file(GLOB scripts CONFIGURE_DEPENDS *_test.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "^.*/(.*)_test\\.sh$" "deploy_\\1" name "${script}")
  add_test(NAME ${name} COMMAND "${script}" "${PROJECT_BINARY_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS deploy TIMEOUT 1800)
endforeach()
