# What `cmake --install` and CPack put where. The target `product` builds all of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(staged ${PROJECT_BINARY_DIR}/staged)

# The shared library holds the functions that the public headers declare, and only what they need.
file(GLOB headers CONFIGURE_DEPENDS include/weedsight/*.h include/weedsight/*.h.in)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(exports)
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\n[a-z][a-z0-9_ ]*[ *]+ws_[a-z0-9_]+\\(" declarations "${text}")
  list(FILTER declarations EXCLUDE REGEX "^\n(static|typedef) ")
  list(TRANSFORM declarations REPLACE ".*[ *](ws_[a-z0-9_]+)\\($" "\\1")
  list(APPEND exports ${declarations})
endforeach()
file(CONFIGURE OUTPUT ${staged}/exports.map CONTENT "WEEDSIGHT_0 { global: ${exports}; local: *; };\n")
file(CONFIGURE OUTPUT ${staged}/empty.c CONTENT "/* CMake asks for one source. */\n")
list(TRANSFORM exports PREPEND "LINKER:--undefined=")

add_library(weedsight-shared SHARED ${staged}/empty.c)
target_link_libraries(weedsight-shared PRIVATE libweedsight)
target_link_options(weedsight-shared PRIVATE ${exports} LINKER:--as-needed
                    LINKER:--version-script=${staged}/exports.map)
# Before 1.0, any minor version may change the interface.
set_target_properties(weedsight-shared PROPERTIES OUTPUT_NAME weedsight EXPORT_NAME weedsight
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LIBRARY_OUTPUT_DIRECTORY ${staged} LINK_DEPENDS ${staged}/exports.map)

# The same search path before and after installing. To change it, CMake would pad it with empty entries, which
# mean the working directory. The program finds weedsight-mpi.so in the first folder, or beside itself.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(binaries weedsight weedsight-shared)
if(TARGET weedsight-mpi)
  list(APPEND binaries weedsight-mpi)
  set_target_properties(weedsight PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}/weedsight;$ORIGIN")
  install(TARGETS weedsight-mpi DESTINATION ${CMAKE_INSTALL_LIBDIR}/weedsight COMPONENT mpi)
endif()
set_target_properties(${binaries} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

add_custom_command(OUTPUT ${staged}/weedsight.1 ${staged}/weedsight.bash DEPENDS weedsight
                   COMMAND weedsight --man-page > ${staged}/weedsight.1
                   COMMAND weedsight --bash-completion > ${staged}/weedsight.bash)
add_custom_target(product ALL DEPENDS ${staged}/weedsight.1 ${staged}/weedsight.bash)
add_dependencies(product ${binaries})

file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/weedsight.pc.in ${staged}/weedsight.pc @ONLY)
write_basic_package_version_file(${staged}/weedsight-config-version.cmake COMPATIBILITY SameMinorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)
set(data ${CMAKE_INSTALL_DATADIR})
install(TARGETS weedsight)
install(TARGETS weedsight-shared EXPORT weedsight INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT weedsight NAMESPACE weedsight:: FILE weedsight-config.cmake
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/weedsight)
install(FILES ${staged}/weedsight-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/weedsight)
install(FILES ${staged}/weedsight.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY include/weedsight ${PROJECT_BINARY_DIR}/include/weedsight TYPE INCLUDE PATTERN *.in EXCLUDE)
install(FILES ${staged}/weedsight.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${staged}/weedsight.bash DESTINATION ${data}/bash-completion/completions RENAME weedsight)
install(DIRECTORY models examples DESTINATION ${data}/weedsight PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
# So that the manual's links hold there too.
file(RELATIVE_PATH doc_to_data ${CMAKE_INSTALL_FULL_DOCDIR} ${CMAKE_INSTALL_FULL_DATADIR}/weedsight)
file(CREATE_LINK ${doc_to_data}/models ${staged}/models SYMBOLIC)
file(CREATE_LINK ${doc_to_data}/examples ${staged}/examples SYMBOLIC)
file(CREATE_LINK copyright ${staged}/LICENSE SYMBOLIC)
install(FILES ${staged}/models ${staged}/examples ${staged}/LICENSE TYPE DOC)
# systemd looks in lib, whatever the libraries' folder is called.
install(FILES packaging/weedsight.service DESTINATION lib/systemd/system)
if(WEEDSIGHT_FIELD)
  install(FILES packaging/weedsight.sysusers DESTINATION lib/sysusers.d RENAME weedsight.conf)
endif()
if(WEEDSIGHT_INSTALL_TEACHER)
  include(cmake/teacher.cmake)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The Weedsight project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
# Left to itself, CPack ignores the settings of a lone component.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
# dpkg cannot look up another architecture's libraries here, so scripts/package-arm lists those.
if(NOT CMAKE_CROSSCOMPILING)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
if(WEEDSIGHT_FIELD)
  set(CPACK_DEBIAN_MAIN_PACKAGE_NAME weedsight-field)
  set(CPACK_DEBIAN_MAIN_PACKAGE_CONFLICTS weedsight)
  set(CPACK_DEBIAN_MAIN_DESCRIPTION "The program, library and service for the machine's own computer.")
  set(CPACK_DEBIAN_MAIN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/packaging/postinst)
else()
  set(CPACK_DEBIAN_MAIN_PACKAGE_NAME weedsight)
  # FFmpeg is loaded at run time, so dpkg does not see it among the linked libraries.
  string(REGEX REPLACE "\\.[0-9.]*" "" CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS
         "libavformat${FFMPEG_libavformat_VERSION}, libavcodec${FFMPEG_libavcodec_VERSION}, \
libswscale${FFMPEG_libswscale_VERSION}")
  set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "gdal-bin, libheif1, libcurl4, ca-certificates")
  set(CPACK_DEBIAN_MAIN_PACKAGE_SUGGESTS weedsight-mpi)
  set(CPACK_DEBIAN_MAIN_DESCRIPTION "The program, the C library and the shipped models.")
endif()
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "weedsight (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "Spreads the work under mpirun or srun.")
include(CPack)
