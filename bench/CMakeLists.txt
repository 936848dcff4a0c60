# The library as one shared object, for the benchmark and the oracle tests to load from Python.
add_library(bridge MODULE EXCLUDE_FROM_ALL bridge.c peak.c)
set_target_properties(bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(bridge PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(bridge PRIVATE libweedsight)
# Python calls these directly, so nothing else brings them in.
target_link_options(bridge PRIVATE LINKER:--undefined=ws_depth_fill,--undefined=ws_teach)

# For bench.scale.
add_executable(calls EXCLUDE_FROM_ALL calls.c)
set_target_properties(calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(calls PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(calls PRIVATE libweedsight)
