# nnpool_embed_programs(TARGET HEADER FILE...) embeds the files, whose names must differ. HEADER gets
# the table `embedded_files`: each one's name, and its text after the texts of all that it includes.

# Appends `file` to the list `pieces`, after what it includes and only once.
function(nnpool_collect_pieces file)
  if(file IN_LIST pieces)
    return()
  endif()
  get_filename_component(folder "${file}" DIRECTORY)
  file(STRINGS "${file}" lines REGEX "^#include \"")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE "^#include \"([^\"]*)\".*" "\\1" name "${line}")
    if(name MATCHES "^kernel/")
      nnpool_collect_pieces("${PROJECT_SOURCE_DIR}/include/${name}")
    else()
      nnpool_collect_pieces("${folder}/${name}")
    endif()
  endforeach()
  set(pieces ${pieces} "${file}" PARENT_SCOPE)
endfunction()

# cl/prelude.cl is `nnp_text_prelude_cl`.
function(nnpool_text_symbol file result)
  get_filename_component(name "${file}" NAME)
  string(MAKE_C_IDENTIFIER "nnp_text_${name}" symbol)
  set(${result} ${symbol} PARENT_SCOPE)
endfunction()

function(nnpool_embed_programs target header)
  set(declarations "")
  set(rows "")
  foreach(file IN LISTS ARGN)
    nnpool_text_symbol("${file}" symbol)
    nnpool_embed_text(${target} "${file}" ${symbol})
    string(APPEND declarations "extern const char ${symbol}[];\n")
    get_filename_component(name "${file}" NAME)
    string(APPEND rows "{\"${name}\", (const char *const[]){")
    set(pieces "")
    nnpool_collect_pieces("${file}")
    foreach(piece IN LISTS pieces)
      nnpool_text_symbol("${piece}" symbol)
      string(APPEND rows "${symbol}, ")
    endforeach()
    string(APPEND rows "0}},\n")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  file(CONFIGURE OUTPUT "${header}" CONTENT "${declarations}static const struct {
const char *name;
const char *const *pieces;
} embedded_files[] = {\n${rows}};\n")
endfunction()

# nnpool_embed_profiles(TARGET HEADER FILE...) likewise gives HEADER the table `nnp_built_ins`.
function(nnpool_embed_profiles target header)
  set(declarations "")
  set(rows "")
  foreach(file IN LISTS ARGN)
    nnpool_text_symbol("${file}" symbol)
    nnpool_embed_text(${target} "${file}" ${symbol})
    get_filename_component(name "${file}" NAME_WLE)
    string(APPEND declarations "extern const char ${symbol}[];\n")
    string(APPEND rows "{\"${name}\", ${symbol}},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${header}"
       CONTENT "${declarations}const nnp_built_in nnp_built_ins[] = {\n${rows}{0, 0}};\n")
endfunction()
