weedsight_add_sources()

pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
target_link_libraries(libweedsight PRIVATE PkgConfig::JANSSON)

# These have no pkg-config file.
target_link_libraries(libweedsight PRIVATE csv unistring)
