foreach(example demo quickstart)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE nnpool)
endforeach()

if(NNPOOL_TESTS)
  add_test(NAME examples.demo COMMAND demo)
  add_test(NAME examples.quickstart COMMAND quickstart)
  set_tests_properties(examples.quickstart PROPERTIES PASS_REGULAR_EXPRESSION ": 5 8\n")
  set_tests_properties(examples.demo examples.quickstart PROPERTIES
                       ENVIRONMENT "XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/tests/scratch")
  add_test(NAME examples.readme
           COMMAND "${CMAKE_COMMAND}" "-DREADME=${PROJECT_SOURCE_DIR}/README.md"
                   "-DEXAMPLE=${CMAKE_CURRENT_SOURCE_DIR}/quickstart.c"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckReadme.cmake")
endif()
