add_library(nnpool_bench STATIC
  cases/arrays.c cases/call.c cases/cell.c cases/data.c cases/margins.c cases/reference.c
  cases/workload.c cases/workload_file.c
  cli/flags.c cli/parse.c cli/progress.c cli/report.c cli/settings.c
  device/arena.c device/bare.c device/rig.c device/timing.c
  run/ahead.c run/latency.c run/measure.c run/trial.c
  system/${system}/link.c system/${system}/process.c system/${system}/system.c
  check/cases.c check/check.c check/findings.c check/mirror.c)
nnpool_embed_text(nnpool_bench device/arena.cl bench_text_arena)
nnpool_embed_text(nnpool_bench workloads/workloads.tsv bench_text_workloads)
target_include_directories(nnpool_bench PUBLIC .)
target_link_libraries(nnpool_bench PUBLIC nnpool_internal $<$<BOOL:${WIN32}>:shlwapi>)

add_executable(nnpool-bench cli/main.c)
target_link_libraries(nnpool-bench PRIVATE nnpool_bench)
set_target_properties(nnpool-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(NNPOOL_INSTALL)
  install(TARGETS nnpool-bench)
  install(DIRECTORY workloads/ DESTINATION "${CMAKE_INSTALL_DATADIR}/nnpool")
endif()

if(TARGET nnpool_harness AND UNIX)
  add_subdirectory(tests)
endif()
