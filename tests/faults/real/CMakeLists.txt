add_executable(nnpool-real-fault-tests
  contexts.c endurance.c main.c takeover.c ../../suites/problems.c)
target_link_libraries(nnpool-real-fault-tests PRIVATE nnpool_harness nnpool_internal)
nnpool_add_suite(nnpool-real-fault-tests takeover ON opencl cuda SHARDS 2 LABELS faults)
nnpool_add_suite(nnpool-real-fault-tests contexts LABELS faults)
nnpool_add_suite(nnpool-real-fault-tests endurance LABELS faults)

if(NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR)
  target_sources(nnpool-real-fault-tests PRIVATE driver.c)
  nnpool_add_suite(nnpool-real-fault-tests driver ON cuda LABELS faults)
endif()
