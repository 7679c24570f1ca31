# What `./run portability` needs. Of these, CTest runs the tests of faulty drivers.
set(layouts ../internal/layouts.c ../internal/planned.c)

if(NNPOOL_OPENCL AND NNPOOL_OPENCL_INCLUDE_DIR)
  add_executable(nnpool-portability-tests
    main.c inexact.c long_loops.c mesa_forms.c miscompiles.c rewriting.c samples.c
    ../suites/problems.c ${layouts})
  target_link_libraries(nnpool-portability-tests PRIVATE nnpool_harness nnpool_internal)
  nnpool_add_suite(nnpool-portability-tests inexact ON opencl)
  nnpool_add_suite(nnpool-portability-tests miscompiles ON opencl SHARDS 2)
  nnpool_add_suite(nnpool-portability-tests mesa_forms ON opencl)
  nnpool_add_suite(nnpool-portability-tests long_loops ON opencl)
endif()

if(OpenCL_FOUND)
  add_executable(nnpool-try-kernel try_kernel.c)
  target_link_libraries(nnpool-try-kernel PRIVATE OpenCL::OpenCL)
  add_library(nnpool_stub_fences MODULE stub_fences.c)
endif()

if(NNPOOL_TOOLS)
  add_library(nnpool_catalogue STATIC catalogue.c ${layouts})
  target_link_libraries(nnpool_catalogue PUBLIC nnpool_harness nnpool_bench)
  add_executable(nnpool-write-kernels write_kernels.c)
  add_executable(nnpool-print-plans print_plans.c)
  target_link_libraries(nnpool-write-kernels PRIVATE nnpool_catalogue)
  target_link_libraries(nnpool-print-plans PRIVATE nnpool_catalogue)
endif()

if(NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR)
  add_executable(nnpool-compile-cuda compile_cuda.c)
  target_link_libraries(nnpool-compile-cuda PRIVATE nnpool_internal)
endif()
