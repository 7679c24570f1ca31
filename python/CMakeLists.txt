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

# A wheel goes to other machines, so it lacks no back end unless it is told to.
find_path(NNPOOL_OPENCL_INCLUDE_DIR CL/cl.h)
if(NNPOOL_OPENCL AND NOT EXISTS "${NNPOOL_OPENCL_INCLUDE_DIR}/CL/cl.h")
  message(FATAL_ERROR "nnpool needs OpenCL's headers, and CL/cl.h was not found. Install "
    "opencl-c-headers (Debian, Ubuntu) or opencl-headers (Fedora, Arch). To do without OpenCL, give "
    "pip -Ccmake.define.NNPOOL_OPENCL=OFF")
endif()
if(NNPOOL_CUDA AND NOT NNPOOL_CUDA_INCLUDE_DIR AND NOT EXISTS "${wheels_include_dir}/cuda.h")
  nnpool_find_cuda_headers()
  if(NOT NNPOOL_CUDA_INCLUDE_DIR)
    message(FATAL_ERROR "nnpool needs CUDA's headers, and nvrtc.h was not found. Install "
      "nvidia-cuda-nvrtc and nvidia-cuda-runtime with pip, or CUDA's toolkit. To do without CUDA, "
      "give pip -Ccmake.define.NNPOOL_CUDA=OFF")
  endif()
endif()

# A wheel holds no symbolic links. Under an extension module's name, Python's import system finds it.
install(FILES $<TARGET_FILE:nnpool> DESTINATION nnpool
        RENAME libnnpool$<IF:$<BOOL:${WIN32}>,.pyd,.so> COMPONENT python)
