# The wheel: the package's sources, and the shared library that they load through ctypes.

# The build requirements put NVIDIA's headers on the interpreter's path, if not in its prefix.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(COMMAND "${Python_EXECUTABLE}" -c "import sys; print(*sys.path, sep=';', end='')"
                OUTPUT_VARIABLE python_path COMMAND_ERROR_IS_FATAL ANY)
find_path(wheels_include_dir nvrtc.h
  PATHS ${python_path} PATH_SUFFIXES nvidia/cu13/include NO_DEFAULT_PATH NO_CACHE)
if(NOT NNPOOL_CUDA_INCLUDE_DIR AND EXISTS "${wheels_include_dir}/cuda.h")
  set(NNPOOL_CUDA_INCLUDE_DIR "${wheels_include_dir}" PARENT_SCOPE)
endif()

# A wheel holds no symbolic links.
install(FILES $<TARGET_FILE:nnpool> DESTINATION nnpool RENAME libnnpool.so COMPONENT python)
