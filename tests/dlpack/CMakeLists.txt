# The adaptor is compiled against whichever version of DLPack's header is found.
find_path(NNPOOL_DLPACK_INCLUDE_DIR dlpack/dlpack.h)
if(NOT NNPOOL_DLPACK_INCLUDE_DIR)
  message(STATUS "nnpool: no tests of nnpool/dlpack.h, which need dlpack/dlpack.h")
  # This entry is skipped, or fails if $NNPOOL_TEST_REQUIRE lists dlpack.
  add_test(NAME host.dlpack
           COMMAND "${PROJECT_SOURCE_DIR}/examples/tests/run.sh" "${scratch}" dlpack)
  set_tests_properties(host.dlpack PROPERTIES LABELS host SKIP_RETURN_CODE 77)
  return()
endif()
include_directories(SYSTEM "${NNPOOL_DLPACK_INCLUDE_DIR}")

add_executable(nnpool-dlpack-tests adaptor.c)
target_link_libraries(nnpool-dlpack-tests PRIVATE nnpool_harness nnpool)
nnpool_add_suite(nnpool-dlpack-tests dlpack ON host)
nnpool_add_suite(nnpool-dlpack-tests dlpack_pass)

add_header_test(dlpack-c99 header.c)
if(CMAKE_CXX_COMPILER_LOADED)
  configure_file(header.c header.cpp COPYONLY)
  add_header_test(dlpack-cxx "${CMAKE_CURRENT_BINARY_DIR}/header.cpp")
  set_target_properties(dlpack-cxx PROPERTIES CXX_STANDARD 11)
endif()
