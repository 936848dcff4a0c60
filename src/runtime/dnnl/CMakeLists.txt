# oneDNN has no 32-bit build. Debian gives it no pkg-config file, and its CMake files ask for OpenCL's headers.
if(WEEDSIGHT_FIELD OR CMAKE_SIZEOF_VOID_P EQUAL 4)
  target_sources(libweedsight PRIVATE absent.c)
else()
  target_sources(libweedsight PRIVATE conv.c primitive.c)
  target_link_libraries(libweedsight PRIVATE dnnl gomp)
endif()
