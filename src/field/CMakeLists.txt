weedsight_add_sources()

pkg_check_modules(INIH REQUIRED IMPORTED_TARGET GLOBAL inih)
target_link_libraries(libweedsight PRIVATE PkgConfig::INIH)
