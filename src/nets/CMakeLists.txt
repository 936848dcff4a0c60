weedsight_add_sources(curl)

pkg_check_modules(NETTLE REQUIRED IMPORTED_TARGET GLOBAL nettle)
target_link_libraries(libweedsight PRIVATE PkgConfig::NETTLE)
