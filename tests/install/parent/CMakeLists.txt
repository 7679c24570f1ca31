# A project that fetches nnpool from the git repository at URL, and fails if that changes it.
cmake_minimum_required(VERSION 3.21)
project(parent LANGUAGES C)
enable_testing()
include(FetchContent)
FetchContent_Declare(nnpool GIT_REPOSITORY "${URL}" GIT_TAG main)

# Every variable, cached or not, and the flags that this folder gives its targets, as NAME=HASH.
function(take_state result)
  get_cmake_property(names VARIABLES)
  list(FILTER names EXCLUDE REGEX "^(ARG[CNV].*|result|state_before)$")
  # CMake's own notes of any project that is fetched.
  list(FILTER names EXCLUDE REGEX "^(__cmake_|FETCHCONTENT_|GIT_EXECUTABLE|CMAKE_NUMBER_OF_MAKE)")
  list(FILTER names EXCLUDE REGEX "^nnpool_(SOURCE_DIR|BINARY_DIR|POPULATED|IS_TOP_LEVEL)$")
  # What the searches for headers and threads found.
  list(FILTER names EXCLUDE REGEX "^NNPOOL_.*_INCLUDE_DIR$|PTHREAD|^FIND_PACKAGE_MESSAGE_")
  foreach(property COMPILE_DEFINITIONS COMPILE_OPTIONS INCLUDE_DIRECTORIES LINK_OPTIONS)
    get_directory_property(${property} ${property})
    list(APPEND names ${property})
  endforeach()
  foreach(name IN LISTS names)
    string(MD5 hash "${${name}} $CACHE{${name}}")
    list(APPEND state "${name}=${hash}")
  endforeach()
  set(${result} ${state} PARENT_SCOPE)
endfunction()

take_state(state_before)
FetchContent_MakeAvailable(nnpool)
take_state(changed)
list(REMOVE_ITEM changed ${state_before})
if(changed AND NOT NNPOOL_INSTALL)
  message(FATAL_ERROR "nnpool set these in its parent: ${changed}")
endif()

function(append_targets folder result)
  get_directory_property(own DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(folder IN LISTS folders)
    append_targets("${folder}" ${result})
  endforeach()
  set(${result} ${${result}} ${own} PARENT_SCOPE)
endfunction()

append_targets("${nnpool_SOURCE_DIR}" targets)
list(REMOVE_ITEM targets nnpool nnpool_objects nnpool_static)
if(targets)
  message(FATAL_ERROR "nnpool added targets beside its library: ${targets}")
endif()

add_executable(with-nnpool ../consumer/main.c)
target_link_libraries(with-nnpool PRIVATE nnpool::nnpool)
# run.sh reads the flags that this is compiled with.
set_target_properties(with-nnpool PROPERTIES EXPORT_COMPILE_COMMANDS ON)
