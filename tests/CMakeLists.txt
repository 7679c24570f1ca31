find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(CHECK QUIET IMPORTED_TARGET check>=0.13)
endif()
if(NOT CHECK_FOUND)
  message(STATUS "nnpool: the tests are off, since pkg-config did not find Check 0.13 or later")
  return()
endif()

# The harness calls the public API but does not link it: a program adds nnpool or nnpool_internal.
set(scratch "${CMAKE_CURRENT_BINARY_DIR}/scratch")
file(MAKE_DIRECTORY "${scratch}")
add_library(nnpool_harness STATIC
  harness/call.c harness/case.c harness/draw.c harness/numbers.c harness/reference.c
  harness/runner.c harness/trial.c harness/view.c)
target_include_directories(nnpool_harness PUBLIC harness "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(nnpool_harness PRIVATE "SCRATCH_DIR=\"${scratch}\"")
target_link_libraries(nnpool_harness PUBLIC PkgConfig::CHECK m)

# nnpool_add_suite(PROGRAM SUITE [ON cpu|opencl|cuda|host ...] [SHARDS n] [LABELS ...]) adds a CTest
# entry per back end (by default all three) and shard, labelled with the back end. Shards spread
# the compiling of kernels, so cpu has one. $NNPOOL_TEST_LAUNCHER is put in front when CTest runs.
function(nnpool_add_suite program suite)
  cmake_parse_arguments(arg "" SHARDS "ON;LABELS" ${ARGN})
  if(NOT arg_ON)
    set(arg_ON cpu opencl cuda)
  endif()
  foreach(backend IN LISTS arg_ON)
    set(shards 1)
    if(arg_SHARDS AND NOT backend STREQUAL "cpu")
      set(shards ${arg_SHARDS})
    endif()
    foreach(shard RANGE 1 ${shards})
      set(name ${backend}.${suite})
      if(shards GREATER 1)
        string(APPEND name .${shard})
      endif()
      add_test(NAME ${name}
               COMMAND sh -c "exec $NNPOOL_TEST_LAUNCHER \"$@\"" sh
                       $<TARGET_FILE:${program}> ${suite} ${backend} ${shard}/${shards})
      set_tests_properties(${name} PROPERTIES LABELS "${backend};${arg_LABELS}"
                           SKIP_RETURN_CODE 77 ENVIRONMENT OMP_WAIT_POLICY=passive)
    endforeach()
  endforeach()
endfunction()

find_package(Threads REQUIRED)
add_executable(nnpool-tests suites/main.c suites/problems.c)
target_include_directories(nnpool-tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(nnpool-tests PRIVATE nnpool_harness nnpool Threads::Threads)

macro(add_public_suite suite)
  target_sources(nnpool-tests PRIVATE suites/${suite}.c)
  string(APPEND suite_list " X(${suite})")
  nnpool_add_suite(nnpool-tests ${suite} ${ARGN})
endmacro()

# The longest come first, since CTest starts them in this order.
add_public_suite(tuned SHARDS 12)
add_public_suite(extents SHARDS 6)
add_public_suite(families SHARDS 6)
add_public_suite(sweep SHARDS 6)
add_public_suite(literal SHARDS 4)
add_public_suite(huge ON opencl cuda LABELS huge)
add_public_suite(sums SHARDS 4)
add_public_suite(views SHARDS 3)
add_public_suite(indices SHARDS 3)
add_public_suite(parity SHARDS 2)
add_public_suite(threads)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_public_suite(opencl ON opencl)
  target_compile_definitions(nnpool-tests PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_link_libraries(nnpool-tests PRIVATE OpenCL::OpenCL)
else()
  message(STATUS "nnpool: no tests of the caller's OpenCL queues, which need the ICD loader")
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_public_suite(cuda ON cuda)
  target_include_directories(nnpool-tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(nnpool-tests PRIVATE ${CMAKE_DL_LIBS})
else()
  message(STATUS "nnpool: no tests of the caller's CUDA streams, which need the toolkit's headers")
endif()

file(CONFIGURE OUTPUT suite_list.h CONTENT "#define FOR_EACH_SUITE(X)${suite_list}\n")

function(add_header_test name source)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES C_STANDARD 99 CXX_STANDARD 20 CXX_EXTENSIONS OFF)
  target_compile_options(${name} PRIVATE -pedantic-errors)
  target_link_libraries(${name} PRIVATE nnpool)
  add_test(NAME host.${name} COMMAND ${name})
  set_tests_properties(host.${name} PROPERTIES LABELS host)
endfunction()

add_header_test(header-c99 header.c)
include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  configure_file(header.c header.cpp COPYONLY)
  add_header_test(header-cxx "${CMAKE_CURRENT_BINARY_DIR}/header.cpp")
  # g++ warns of every field that a designated initialiser leaves out, which is their purpose.
  target_compile_options(header-cxx PRIVATE -Wno-missing-field-initializers)
endif()
