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

# add_bundle_test(NAME NEED ARGUMENT...) runs the example of bundles.
function(add_bundle_test name need)
  add_test(NAME examples.bundle.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" "${PROJECT_BINARY_DIR}/tests/scratch" ${need}
                   $<TARGET_FILE:bundle> ${ARGN})
  set_tests_properties(examples.bundle.${name} PROPERTIES LABELS "examples;${need}"
                       SKIP_RETURN_CODE 77)
endfunction()

add_bundle_test(sm_90 nvrtc write sm_90.bundle sm_90)
foreach(device opencl cuda)
  add_bundle_test(write-${device} ${device} write ${device}.bundle ${device})
  add_bundle_test(run-${device} ${device} run ${device}.bundle ${device})
  set_tests_properties(examples.bundle.write-${device} PROPERTIES FIXTURES_SETUP ${device}.bundle)
  set_tests_properties(examples.bundle.run-${device} PROPERTIES FIXTURES_REQUIRED ${device}.bundle
    ENVIRONMENT NNPOOL_NVRTC=absent PASS_REGULAR_EXPRESSION ": 120 by reduce-[a-z]+, 0 kernels")
endforeach()

add_executable(onnx_refusals onnx_refusals.c)
target_link_libraries(onnx_refusals PRIVATE nnpool)
add_example_test(onnx_refusals host)

add_test(NAME examples.readme
         COMMAND "${CMAKE_COMMAND}" "-DREADME=${PROJECT_SOURCE_DIR}/README.md"
                 "-DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/quickstart.c"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/CheckReadme.cmake")
set_tests_properties(examples.readme PROPERTIES LABELS "examples;host")
