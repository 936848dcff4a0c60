weedsight_add_sources()

pkg_check_modules(MOSQUITTO REQUIRED IMPORTED_TARGET GLOBAL libmosquitto)
target_link_libraries(libweedsight PRIVATE PkgConfig::MOSQUITTO)
