# The CUDA back end. The runtime is linked statically and opens the driver on first use, and libcudnn opens its
# engines likewise, so the program starts as fast as ever, and on a machine with no card.
if(WEEDSIGHT_CUDA OR WEEDSIGHT_EMULATE_CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
  find_path(CUDNN_HEADERS cudnn.h HINTS ${CUDAToolkit_INCLUDE_DIRS} REQUIRED)
  target_include_directories(libweedsight SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_HEADERS})
  target_compile_definitions(libweedsight INTERFACE WS_HAS_CUDA)
  enable_language(CXX)
endif()

if(WEEDSIGHT_EMULATE_CUDA)
  file(GLOB stand_ins CONFIGURE_DEPENDS tests/cuda/*.cpp)
  target_sources(libweedsight PRIVATE ${stand_ins})
elseif(WEEDSIGHT_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "Newer cards compile the code for the last one")
  enable_language(CUDA)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR} REQUIRED)
  target_link_libraries(libweedsight PRIVATE CUDA::cudart_static ${CUDNN_LIBRARY})
endif()

# Adds the calling folder's C and CUDA files to the library, or only absent.c in a build without CUDA.
function(weedsight_add_cuda_sources)
  file(GLOB sources CONFIGURE_DEPENDS *.c)
  file(GLOB kernels CONFIGURE_DEPENDS *.cu)
  list(FILTER sources EXCLUDE REGEX "/absent\\.c$")
  if(WEEDSIGHT_EMULATE_CUDA)
    set_source_files_properties(${kernels} TARGET_DIRECTORY libweedsight PROPERTIES LANGUAGE CXX COMPILE_OPTIONS
      "-include;${PROJECT_SOURCE_DIR}/tests/cuda/threads.h;-Wno-unknown-pragmas;-fno-strict-aliasing")
  elseif(NOT WEEDSIGHT_CUDA)
    set(sources absent.c)
    set(kernels)
  endif()
  target_sources(libweedsight PRIVATE ${sources} ${kernels})
endfunction()
