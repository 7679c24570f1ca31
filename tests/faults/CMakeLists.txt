add_subdirectory(real)

if(NOT (NNPOOL_OPENCL AND NNPOOL_OPENCL_INCLUDE_DIR) AND
   NOT (NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR))
  return()
endif()

# The library on fake vendor libraries, which can lack anything and fail at any call.
set(fakes "${CMAKE_CURRENT_BINARY_DIR}/fakes")
add_library(nnpool_fake_machine SHARED fake/machine.c)
add_executable(nnpool-fault-tests
  absence.c bundles.c disk.c failures.c growth.c intercept.c job.c main.c misuse.c resources.c
  rig.c threads.c)
target_link_libraries(nnpool-fault-tests PRIVATE nnpool_harness nnpool_internal nnpool_fake_machine)
target_compile_definitions(nnpool-fault-tests PRIVATE "FAKES_DIR=\"${fakes}\"")
foreach(function malloc calloc realloc free dlopen write
                 nnp_cpu_run nnp_cpu_check nnp_run_self_test)
  target_link_options(nnpool-fault-tests PRIVATE "LINKER:--wrap=${function}")
endforeach()

function(add_fake file headers)
  string(MAKE_C_IDENTIFIER "fake_${file}" target)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} SUFFIX "" LIBRARY_OUTPUT_DIRECTORY "${fakes}")
  target_include_directories(${target} SYSTEM PRIVATE ${${headers}})
  target_link_libraries(${target} PRIVATE nnpool_fake_machine)
  add_dependencies(nnpool-fault-tests ${target})
endfunction()

if(NNPOOL_OPENCL AND NNPOOL_OPENCL_INCLUDE_DIR)
  add_fake(libOpenCL.so.1 NNPOOL_OPENCL_INCLUDE_DIR
           fake/opencl_devices.c fake/opencl_kernels.c fake/opencl_objects.c)
  target_sources(nnpool-fault-tests PRIVATE opencl.c)
  list(APPEND own_suites opencl)
endif()
if(NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR)
  add_fake(libcuda.so.1 NNPOOL_CUDA_INCLUDE_DIR fake/cuda.c)
  target_sources(nnpool-fault-tests PRIVATE cuda.c)
  list(APPEND own_suites cuda)
  foreach(major 12 13)
    add_fake(libnvrtc.so.${major} NNPOOL_CUDA_INCLUDE_DIR fake/nvrtc.c)
    target_compile_definitions(fake_libnvrtc_so_${major} PRIVATE FAKE_NVRTC_MAJOR=${major})
  endforeach()
endif()

foreach(suite failures growth threads disk bundles resources absence misuse ${own_suites})
  add_test(NAME host.faults.${suite} COMMAND nnpool-fault-tests ${suite})
  set_tests_properties(host.faults.${suite} PROPERTIES LABELS "host;faults")
endforeach()
