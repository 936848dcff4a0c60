# Building needs nothing of GDAL: load.c finds the library when there is a mosaic to read.
target_sources(libweedsight PRIVATE library.c)
if(WEEDSIGHT_FIELD)
  target_sources(libweedsight PRIVATE absent.c)
else()
  target_sources(libweedsight PRIVATE load.c)
  target_link_libraries(libweedsight PRIVATE ${CMAKE_DL_LIBS})
  target_compile_definitions(libweedsight INTERFACE WS_HAVE_GDAL)
endif()
