add_library(nnpool_tune STATIC crew.c lab.c layers.c moves.c search.c settings.c worker.c)
nnpool_embed_text(nnpool_tune layers.tsv tune_text_layers)
target_link_libraries(nnpool_tune PUBLIC nnpool_bench)

add_executable(nnpool-tune main.c)
target_link_libraries(nnpool-tune PRIVATE nnpool_tune)
set_target_properties(nnpool-tune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(NNPOOL_INSTALL)
  install(TARGETS nnpool-tune)
endif()
