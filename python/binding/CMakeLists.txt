# The PyTorch binding. Only the wheel's library holds it; other builds compile it for the linters.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(nnpool_binding OBJECT ${sources})
set_target_properties(nnpool_binding PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(nnpool_binding PRIVATE
  "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/host")
target_compile_options(nnpool_binding PRIVATE -fexceptions) # PyTorch's errors pass through it
if(SKBUILD_PROJECT_NAME STREQUAL "nnpool")
  target_sources(nnpool PRIVATE $<TARGET_OBJECTS:nnpool_binding>)
endif()
