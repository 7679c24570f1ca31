add_library(nnpool_bench STATIC
  ahead.c arena.c bare.c call.c cell.c data.c latency.c measure.c parse.c process.c progress.c
  reference.c report.c rig.c settings.c timing.c trial.c workload.c workload_file.c
  check/cases.c check/check.c check/findings.c check/mirror.c)
nnpool_embed_text(nnpool_bench arena.cl bench_text_arena)
nnpool_embed_text(nnpool_bench workloads.tsv bench_text_workloads)
target_include_directories(nnpool_bench PUBLIC .)
target_link_libraries(nnpool_bench PUBLIC nnpool_internal m)

add_executable(nnpool-bench main.c)
target_link_libraries(nnpool-bench PRIVATE nnpool_bench)
set_target_properties(nnpool-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(NNPOOL_INSTALL)
  install(TARGETS nnpool-bench)
  install(FILES workloads.tsv workloads-batch1.tsv workloads-family.tsv workloads-other.tsv
                workloads-resized.tsv workloads-small.tsv
          DESTINATION "${CMAKE_INSTALL_DATADIR}/nnpool")
endif()

if(TARGET nnpool_harness)
  add_subdirectory(tests)
endif()
