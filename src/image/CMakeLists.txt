weedsight_add_sources()

pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET GLOBAL libjpeg libpng libexif libdeflate libtiff-4>=4.5)
target_link_libraries(libweedsight PRIVATE PkgConfig::CODECS)

if(WEEDSIGHT_FIELD)
  target_sources(libweedsight PRIVATE ffmpeg/absent.c)
else()
  # Only the headers: ffmpeg/library.c loads the libraries when a file needs them.
  pkg_check_modules(FFMPEG REQUIRED libavformat libavcodec libswscale libavutil)
  target_sources(libweedsight PRIVATE ffmpeg/convert.c ffmpeg/library.c ffmpeg/reader.c)
  target_include_directories(libweedsight SYSTEM PRIVATE ${FFMPEG_INCLUDE_DIRS})
  target_link_libraries(libweedsight PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(libweedsight INTERFACE WS_HAVE_FFMPEG)
endif()
