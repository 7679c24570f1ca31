# All that the library's build knows of compilers, linkers and operating systems.

if(CMAKE_C_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "nnpool needs vector extensions that Microsoft's compiler lacks. Build with "
    "MinGW-w64 or clang-cl: see docs/install.md")
endif()

set(warning_flags "")
set(exact_math_flags "")
if(NOT MSVC AND CMAKE_C_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
  set(warning_flags -Wall -Wextra $<$<BOOL:${NNPOOL_WERROR}>:-Werror>)
  set(exact_math_flags -fno-fast-math) # a parent's -ffast-math would drop the tests for NaN
endif()

# Kernels leave their plain loops to the vectoriser, and a fused multiply-add would make a result
# depend on the instruction set.
set(vector_flags $<$<NOT:$<CONFIG:Debug>>:-O3> -ffp-contract=off -fno-math-errno)
set(instruction_sets baseline)
if(MSVC) # clang-cl
  list(TRANSFORM vector_flags REPLACE "^-f" "/clang:-f")
  list(FILTER vector_flags EXCLUDE REGEX "-O3")
endif()
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" NNPOOL_TARGETS_X86_64)
if(NNPOOL_TARGETS_X86_64)
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mf16c)
  set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mf16c
      $<$<BOOL:${MSVC}>:/clang:>-mprefer-vector-width=512)
  if(MINGW AND CMAKE_C_COMPILER_ID STREQUAL "GNU") # it spills vectors to a stack that it cannot align
    list(APPEND vector_flags -Wa,-muse-unaligned-vector-move)
  endif()
endif()
unset(NNPOOL_TARGETS_X86_64 CACHE) # which a parent project would see

# The libraries are plain names, not imported targets, so that whoever links the static library
# has nothing to find, whatever its languages and its compiler.
if(WIN32)
  set(system windows)
  set(system_libraries advapi32)
  set(system_definitions _CRT_SECURE_NO_WARNINGS _CRT_NONSTDC_NO_WARNINGS)
else()
  set(system posix)
  find_package(Threads REQUIRED)
  set(system_libraries ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS} m)
  set(system_definitions _POSIX_C_SOURCE=200809L)
endif()

function(nnpool_find_cuda_headers)
  find_path(NNPOOL_CUDA_INCLUDE_DIR nvrtc.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include
    DOC "The folder or folders of cuda.h and nvrtc.h, from CUDA 12 or later")
endfunction()

# nnpool_define_exports(TARGET HEADER) makes a DLL export what the header declares.
function(nnpool_define_exports target header)
  file(STRINGS "${header}" names REGEX "^NNPOOL_API ")
  list(TRANSFORM names REPLACE "^[^(]*(nnpool_[a-z_]+)\\(.*" "\\1")
  list(FILTER names INCLUDE REGEX "^nnpool_")
  list(JOIN names "\n" names)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
  file(CONFIGURE OUTPUT ${target}.def CONTENT "EXPORTS\n${names}\n")
  target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${target}.def")
endfunction()

# nnpool_add_archive(TARGET OBJECT_LIBRARY) adds the static library. Hidden symbols still clash with
# a program's own when linked from an archive, so the objects are joined and those are made local.
function(nnpool_add_archive target objects)
  add_library(${target} STATIC)
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  if(NOT WIN32) # where nnpool.lib belongs to the DLL
    set_target_properties(${target} PROPERTIES OUTPUT_NAME nnpool)
  endif()
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
    return()
  endif()

  # objcopy cannot see into the objects of link-time optimisation.
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${objects} PRIVATE $<$<C_COMPILER_ID:GNU,Clang,IntelLLVM>:-fno-lto>)
  # In a section group, a compiler's helper would be dropped for the program's copy, though local.
  set(joined "${CMAKE_CURRENT_BINARY_DIR}/nnpool$<CONFIG>.o")
  add_custom_command(
    OUTPUT "${joined}"
    COMMAND "${CMAKE_LINKER}" -r -o "${joined}" $<TARGET_OBJECTS:${objects}>
    COMMAND "${CMAKE_OBJCOPY}" --localize-hidden --remove-section=.group "${joined}"
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMENT "Hiding the static library's internal symbols"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${joined}")
endfunction()
