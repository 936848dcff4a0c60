file(GLOB sources CONFIGURE_DEPENDS *.c common/*.c pictures/*.c data/*.c training/*.c machine/*.c)
add_executable(weedsight ${sources})
set_target_properties(weedsight PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(weedsight PRIVATE ..)
target_link_libraries(weedsight PRIVATE libweedsight PkgConfig::JANSSON m ${CMAKE_DL_LIBS})

if(NOT WEEDSIGHT_FIELD)
  add_subdirectory(mpi)
endif()
