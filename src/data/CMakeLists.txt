weedsight_add_sources(formats overlap sets audit sampling)

pkg_check_modules(LABEL_FORMATS REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1 expat)
target_link_libraries(libweedsight PRIVATE PkgConfig::LABEL_FORMATS)
