# Tests that reach past the public API: the planner, its overrides, cpu's instruction sets, and
# NVRTC without a GPU.
add_executable(nnpool-internal-tests
  main.c awkward.c axial.c cuts.c layouts.c planned.c planner.c overrides.c profiles.c specimens.c
  tally.c vast.c repacking.c vectors.c ../suites/problems.c)
target_link_libraries(nnpool-internal-tests PRIVATE nnpool_harness nnpool_internal)
nnpool_add_suite(nnpool-internal-tests overrides ON opencl cuda SHARDS 4)
nnpool_add_suite(nnpool-internal-tests axial ON opencl cuda SHARDS 8)
nnpool_add_suite(nnpool-internal-tests tally ON opencl cuda SHARDS 2)
nnpool_add_suite(nnpool-internal-tests repacking ON opencl cuda SHARDS 4)
nnpool_add_suite(nnpool-internal-tests cuts ON opencl cuda SHARDS 2)
nnpool_add_suite(nnpool-internal-tests awkward ON opencl cuda SHARDS 2)
nnpool_add_suite(nnpool-internal-tests profiles ON opencl cuda SHARDS 4)
nnpool_add_suite(nnpool-internal-tests vectors ON cpu)
nnpool_add_suite(nnpool-internal-tests vast ON cpu)
nnpool_add_suite(nnpool-internal-tests profile-text ON host)
nnpool_add_suite(nnpool-internal-tests planner ON host)
nnpool_add_suite(nnpool-internal-tests specimens ON host)

if(NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR)
  target_sources(nnpool-internal-tests PRIVATE nvrtc.c)
  nnpool_add_suite(nnpool-internal-tests nvrtc ON host SHARDS 2 LABELS nvrtc)
endif()
