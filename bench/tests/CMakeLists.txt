add_executable(nnpool-bench-tests
  check.c flags.c main.c mirror.c process.c reader.c reference.c report.c timing.c trial.c)
target_link_libraries(nnpool-bench-tests PRIVATE nnpool_harness nnpool_bench)
target_compile_definitions(nnpool-bench-tests PRIVATE "BENCH_DIR=\"${PROJECT_SOURCE_DIR}/bench\"")
foreach(suite reader flags reference report process timing check)
  nnpool_add_suite(nnpool-bench-tests bench-${suite} ON host LABELS bench)
endforeach()
nnpool_add_suite(nnpool-bench-tests bench-trial LABELS bench)
nnpool_add_suite(nnpool-bench-tests bench-mirror LABELS bench)

set(scratch "${PROJECT_BINARY_DIR}/tests/scratch")
set(isolated "NNPOOL_CACHE_DIR=${scratch}/nnpool;XDG_CACHE_HOME=${scratch};NNPOOL_PROFILE=")
foreach(backend cpu opencl cuda)
  add_test(NAME ${backend}.bench-tool
           COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/tool.sh" $<TARGET_FILE:nnpool-bench> ${backend})
  set_tests_properties(${backend}.bench-tool PROPERTIES LABELS "${backend};bench" SKIP_RETURN_CODE 77
    ENVIRONMENT "${isolated}")
endforeach()

add_test(NAME opencl.tune-tool
         COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/tune.sh" $<TARGET_FILE:nnpool-tune>
                 $<TARGET_FILE:nnpool-bench>)
set_tests_properties(opencl.tune-tool PROPERTIES LABELS "opencl;bench" SKIP_RETURN_CODE 77
  ENVIRONMENT "${isolated}")
