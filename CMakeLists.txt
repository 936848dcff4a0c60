cmake_minimum_required(VERSION 3.20)
project(weedsight VERSION 0.2.0 LANGUAGES C DESCRIPTION "Crop, weed and soil vision for a weeding machine")

option(WEEDSIGHT_FIELD "Leave out oneDNN, FFmpeg, GDAL, libheif and libcurl, for the machine's own computer" OFF)
option(WEEDSIGHT_INSTALL_TEACHER "Download DINOv2-small (88 MB) and install it, so that teach needs no network" OFF)
option(WEEDSIGHT_CUDA "Train and run on an NVIDIA card; needs the CUDA toolkit and cuDNN 9" OFF)
option(WEEDSIGHT_WERROR "Treat warnings as errors" OFF)
option(WEEDSIGHT_TESTS "Build the tests" ON)
option(WEEDSIGHT_EMULATE_AVX512 "For tests: run the AVX-512 kernels, slowly, as the AVX2 level" OFF)
option(WEEDSIGHT_EMULATE_CUDA "For tests: run the CUDA back end, slowly, on stand-ins for the card and cuDNN" OFF)
set(WEEDSIGHT_PYTHON "" CACHE STRING "A Python that has cffi, to build the Python package with")
set(WEEDSIGHT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
# No implicit fused multiply-adds: int8 results must be the same on every processor.
set(flags -Wall -Wextra -Wshadow -Wvla -ffp-contract=off -fno-math-errno -fno-semantic-interposition
          $<$<BOOL:${WEEDSIGHT_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>"
                    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(WEEDSIGHT_SANITIZE)
  add_compile_options(-fsanitize=${WEEDSIGHT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WEEDSIGHT_SANITIZE})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Each folder adds its sources and libraries to this target.
add_library(libweedsight)
set_target_properties(libweedsight PROPERTIES OUTPUT_NAME weedsight)
configure_file(include/weedsight/version.h.in include/weedsight/version.h @ONLY)
target_include_directories(libweedsight PUBLIC include ${PROJECT_BINARY_DIR}/include PRIVATE src)
target_link_libraries(libweedsight PRIVATE Threads::Threads m)

# Adds the C files of the calling folder, and of the subfolders that it names, to `sources_target`. A subfolder with a
# CMakeLists.txt chooses its own files. Each may include only those named before it. The folder's own files come last,
# or where "." stands.
set(sources_target libweedsight)
function(weedsight_add_sources)
  list(REMOVE_ITEM ARGN .)
  set(patterns *.c)
  foreach(subfolder IN LISTS ARGN)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${subfolder}/CMakeLists.txt)
      add_subdirectory(${subfolder})
    else()
      list(APPEND patterns ${subfolder}/*.c)
    endif()
  endforeach()
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  target_sources(${sources_target} PRIVATE ${sources})
endfunction()

include(cmake/cuda.cmake)

# A folder may include only those before it.
set(WEEDSIGHT_FOLDERS base kernels graph runtime image vision batch nets data eval geo report train control device machine sim label web cli)
foreach(folder IN LISTS WEEDSIGHT_FOLDERS)
  add_subdirectory(src/${folder})
endforeach()

add_subdirectory(bench)
add_subdirectory(examples)
include(cmake/install.cmake)

if(WEEDSIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEEDSIGHT_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()
