weedsight_add_sources(. ffmpeg heif)

pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng libexif libdeflate libisal libtiff-4>=4.5 lcms2)
target_link_libraries(libweedsight PRIVATE PkgConfig::CODECS)
