# A wheel is a field build, but it downloads with the libcurl of a computer that has one.
if(WEEDSIGHT_FIELD AND NOT SKBUILD)
  target_sources(libweedsight PRIVATE absent.c)
else()
  # Only the headers: download.c loads the library when there is something to download.
  pkg_check_modules(CURL REQUIRED libcurl>=7.85)
  target_sources(libweedsight PRIVATE download.c)
  target_include_directories(libweedsight SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
  target_compile_definitions(libweedsight INTERFACE WS_HAVE_CURL)
endif()
