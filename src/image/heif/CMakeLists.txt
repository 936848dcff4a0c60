if(WEEDSIGHT_FIELD)
  target_sources(libweedsight PRIVATE absent.c)
else()
  # Only the header: reader.c loads the library when a file needs it.
  pkg_check_modules(HEIF REQUIRED libheif>=1.13)
  target_sources(libweedsight PRIVATE reader.c)
  target_include_directories(libweedsight SYSTEM PRIVATE ${HEIF_INCLUDE_DIRS})
endif()
