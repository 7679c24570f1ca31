# Installs the libraries and headers, with the files that find_package() and pkg-config read.
# Those find the prefix from their own place, so an installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set_target_properties(nnpool_static PROPERTIES EXPORT_NAME static)
install(TARGETS nnpool nnpool_static EXPORT nnpool
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/nnpool TYPE INCLUDE)

set(cmake_dir "${CMAKE_INSTALL_LIBDIR}/cmake/nnpool")
install(EXPORT nnpool NAMESPACE nnpool:: FILE nnpoolTargets.cmake DESTINATION "${cmake_dir}")
configure_package_config_file(cmake/nnpoolConfig.cmake.in nnpoolConfig.cmake
  INSTALL_DESTINATION "${cmake_dir}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(nnpoolConfigVersion.cmake
  VERSION ${PROJECT_VERSION} COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/nnpoolConfig.cmake"
              "${PROJECT_BINARY_DIR}/nnpoolConfigVersion.cmake" DESTINATION "${cmake_dir}")

# A folder that was given as an absolute path stays one.
if(IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}")
  set(pc_prefix "${CMAKE_INSTALL_PREFIX}")
else()
  file(RELATIVE_PATH up "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" /)
  string(REGEX REPLACE "/$" "" pc_prefix "\${pcfiledir}/${up}")
endif()
cmake_path(APPEND pc_libdir "\${prefix}" "${CMAKE_INSTALL_LIBDIR}")
cmake_path(APPEND pc_includedir "\${prefix}" "${CMAKE_INSTALL_INCLUDEDIR}")
list(TRANSFORM system_libraries PREPEND -l REGEX "^[a-z]+$" OUTPUT_VARIABLE flags)
list(JOIN flags " " flags)
if(BUILD_SHARED_LIBS)
  set(pc_libs "-lnnpool\nLibs.private: ${flags}")
else()
  set(pc_libs "-lnnpool ${flags}")
endif()
configure_file(cmake/nnpool.pc.in nnpool.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/nnpool.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
