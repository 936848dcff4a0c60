weedsight_add_sources()

pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng libexif libdeflate libtiff-4>=4.5)
target_link_libraries(libweedsight PRIVATE PkgConfig::CODECS)

if(WEEDSIGHT_FIELD)
  target_sources(libweedsight PRIVATE ffmpeg/absent.c)
else()
  pkg_check_modules(FFMPEG REQUIRED IMPORTED_TARGET GLOBAL libavformat libavcodec libswscale libavutil)
  target_sources(libweedsight PRIVATE ffmpeg/convert.c ffmpeg/reader.c)
  target_link_libraries(libweedsight PRIVATE PkgConfig::FFMPEG)
  target_compile_definitions(libweedsight PUBLIC WS_HAVE_FFMPEG)
endif()
