weedsight_add_sources()

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
target_link_libraries(libweedsight PRIVATE PkgConfig::MICROHTTPD)

# pages.c embeds every web/FOLDER/NAME, through the list made here.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB pages CONFIGURE_DEPENDS ${web}/*/*.html ${web}/*/*.js ${web}/*/*.css ${web}/*/*.svg)
set(lines "")
foreach(page IN LISTS pages)
  file(RELATIVE_PATH name ${web} ${page})
  string(APPEND lines "WS_EMBED(\"/${name}\", \"${page}\")\n")
endforeach()
file(CONFIGURE OUTPUT page_list.h CONTENT "${lines}" @ONLY)
set_source_files_properties(pages.c TARGET_DIRECTORY libweedsight PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR} OBJECT_DEPENDS "${pages}")
