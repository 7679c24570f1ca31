add_executable(nnpool-tune main.c trials.c)
target_link_libraries(nnpool-tune PRIVATE nnpool_bench)
set_target_properties(nnpool-tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
