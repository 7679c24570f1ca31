# libFuzzer's targets. Any build compiles them; run.sh makes the one that links them.
option(NNPOOL_FUZZ "Link the fuzzers; all code needs -fsanitize=fuzzer-no-link" OFF)
mark_as_advanced(NNPOOL_FUZZ)

set(bench "${PROJECT_SOURCE_DIR}/bench")
add_library(nnpool_fuzz STATIC input.c plans.c)
target_link_libraries(nnpool_fuzz PUBLIC nnpool_internal m)
target_include_directories(nnpool_fuzz PUBLIC "${bench}")

foreach(name descriptors views selectors workloads)
  if(NNPOOL_FUZZ)
    add_executable(fuzz-${name} ${name}.c)
    target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz-${name} OBJECT ${name}.c)
  endif()
  target_link_libraries(fuzz-${name} PRIVATE nnpool_fuzz)
endforeach()

if(NNPOOL_FUZZ)
  target_sources(fuzz-workloads PRIVATE
                 "${bench}/cli/parse.c" "${bench}/cases/workload.c"
                 "${bench}/cases/workload_file.c" "${bench}/system/posix/system.c")
  add_custom_target(fuzzers DEPENDS fuzz-descriptors fuzz-views fuzz-selectors fuzz-workloads)
endif()
