# add_example_test(EXAMPLE DEVICE [LIBRARY]) runs an example on that back end. It is skipped if the
# device or the optional library is missing, unless $NNPOOL_TEST_REQUIRE names that.
function(add_example_test example device)
  set(run "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${PROJECT_BINARY_DIR}/tests/scratch")
  if(TARGET ${example})
    add_test(NAME examples.${example} COMMAND ${run} ${device} $<TARGET_FILE:${example}>)
  else()
    add_test(NAME examples.${example} COMMAND ${run} ${ARGN})
  endif()
  set_tests_properties(examples.${example} PROPERTIES LABELS "examples;${device}"
                       SKIP_RETURN_CODE 77)
endfunction()

add_example_test(clblast_network opencl clblast)
# PoCL builds every kernel of CLBlast's two programs, in a third of the time if not optimised.
set_tests_properties(examples.clblast_network PROPERTIES
                     ENVIRONMENT POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)
add_example_test(cuda_graph cuda cuda)
add_example_test(demo host)
add_example_test(onnx_nodes host)
add_example_test(quickstart host)
set_tests_properties(examples.quickstart PROPERTIES PASS_REGULAR_EXPRESSION ": 5 8\n")

add_executable(onnx_refusals onnx_refusals.c)
target_link_libraries(onnx_refusals PRIVATE nnpool)
add_example_test(onnx_refusals host)

add_test(NAME examples.readme
         COMMAND "${CMAKE_COMMAND}" "-DREADME=${PROJECT_SOURCE_DIR}/README.md"
                 "-DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/quickstart.c"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckReadme.cmake")
set_tests_properties(examples.readme PROPERTIES LABELS "examples;host")
