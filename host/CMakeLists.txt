file(GLOB sources CONFIGURE_DEPENDS api/*.c validate/*.c runtime/*.c runtime/self_test/*.c
  backend/cpu/*.c backend/cpu/fast/*.c backend/cpu/reference/*.c backend/cpu/vector/*.c
  plan/*.c plan/families/*.c plan/mappings/*.c problem/*.c base/*.c base/${system}/*.c)
add_library(nnpool_objects OBJECT ${sources})
set_target_properties(nnpool_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
target_compile_options(nnpool_objects PRIVATE ${exact_math_flags})
if(WIN32)
  target_compile_definitions(nnpool_objects PRIVATE ${system_definitions})
else() # so that no other file can use POSIX
  set_source_files_properties(base/posix/files.c base/posix/platform.c
    PROPERTIES COMPILE_DEFINITIONS "${system_definitions}")
endif()
target_include_directories(nnpool_objects
  PUBLIC . "${PROJECT_SOURCE_DIR}/include"
  PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")

# The cpu kernels, once for each instruction set. A CPU is asked for its own at run time.
foreach(set IN LISTS instruction_sets)
  file(GLOB files CONFIGURE_DEPENDS backend/cpu/vector/sets/${set}_*.c)
  target_sources(nnpool_objects PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES COMPILE_OPTIONS "${vector_flags};${${set}_flags}")
endforeach()
target_compile_definitions(nnpool_objects PRIVATE $<$<CONFIG:Debug>:NNP_DEBUG>)
if(avx2 IN_LIST instruction_sets)
  target_compile_definitions(nnpool_objects PRIVATE NNP_HAS_AVX)
endif()

include(../cmake/EmbedPrograms.cmake)
file(GLOB kernel_files CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/kernel/*/*.h"
  "${PROJECT_SOURCE_DIR}/cl/*.cl" "${PROJECT_SOURCE_DIR}/cu/*.cu")
nnpool_embed_programs(nnpool_objects embedded/programs.h ${kernel_files})

file(GLOB profiles CONFIGURE_DEPENDS plan/profiles/*.profile)
nnpool_embed_profiles(nnpool_objects embedded/built_in_profiles.h ${profiles})

# Only the vendors' headers are needed: their libraries are opened at run time.
if(NNPOOL_OPENCL)
  find_path(NNPOOL_OPENCL_INCLUDE_DIR CL/cl.h)
endif()
if(NNPOOL_OPENCL AND NNPOOL_OPENCL_INCLUDE_DIR)
  target_sources(nnpool_objects PRIVATE backend/opencl/backend.c backend/opencl/kernels.c
    backend/opencl/loader.c backend/opencl/memory.c backend/opencl/quirks.c)
  target_include_directories(nnpool_objects SYSTEM PUBLIC ${NNPOOL_OPENCL_INCLUDE_DIR})
  target_compile_definitions(nnpool_objects PUBLIC NNP_HAS_OPENCL)
else()
  message(STATUS "nnpool: no OpenCL back end; it needs NNPOOL_OPENCL=ON and CL/cl.h")
  target_sources(nnpool_objects PRIVATE backend/opencl/absent.c)
endif()

if(NNPOOL_CUDA AND NOT NNPOOL_CUDA_INCLUDE_DIR)
  nnpool_find_cuda_headers()
endif()
if(NNPOOL_CUDA AND NNPOOL_CUDA_INCLUDE_DIR)
  target_sources(nnpool_objects PRIVATE backend/cuda/architectures.c backend/cuda/backend.c
    backend/cuda/compiler.c backend/cuda/launches.c backend/cuda/loader.c
    backend/cuda/temporaries.c)
  target_include_directories(nnpool_objects SYSTEM PUBLIC ${NNPOOL_CUDA_INCLUDE_DIR})
  target_compile_definitions(nnpool_objects PUBLIC NNP_HAS_CUDA)
else()
  message(STATUS "nnpool: no CUDA back end; it needs NNPOOL_CUDA=ON, cuda.h and nvrtc.h")
  target_sources(nnpool_objects PRIVATE backend/cuda/absent.c)
endif()

target_link_libraries(nnpool_objects PUBLIC ${system_libraries})

# nnpool is shared or static, as BUILD_SHARED_LIBS says. nnpool_static is always static.
if(BUILD_SHARED_LIBS)
  add_library(nnpool SHARED)
  target_link_libraries(nnpool PRIVATE nnpool_objects)
  set_target_properties(nnpool PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(WIN32)
    nnpool_define_exports(nnpool "${PROJECT_SOURCE_DIR}/include/nnpool/nnpool.h")
    set_target_properties(nnpool PROPERTIES PREFIX "")
    target_link_options(nnpool PRIVATE $<$<BOOL:${MINGW}>:-static-libgcc>) # to need no other DLL
  endif()
  set(archive nnpool_static)
else()
  add_library(nnpool_static INTERFACE)
  target_link_libraries(nnpool_static INTERFACE nnpool)
  set(archive nnpool)
endif()
nnpool_add_archive(${archive} nnpool_objects)
target_link_libraries(${archive} PRIVATE ${system_libraries})
if(NOT PROJECT_IS_TOP_LEVEL AND NOT NNPOOL_INSTALL)
  set_target_properties(nnpool_static PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

foreach(library nnpool ${archive})
  target_include_directories(${library} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
  if(PROJECT_IS_TOP_LEVEL)
    set_target_properties(${library} PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
      ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  endif()
endforeach()
add_library(nnpool::nnpool ALIAS nnpool)
add_library(nnpool::static ALIAS nnpool_static)
set(system_libraries ${system_libraries} PARENT_SCOPE)

# The same objects with their private headers, for nnpool-bench and the planner's tests.
if(NNPOOL_TESTS OR NNPOOL_TOOLS)
  add_library(nnpool_internal STATIC EXCLUDE_FROM_ALL)
  target_link_libraries(nnpool_internal PUBLIC nnpool_objects)
endif()
