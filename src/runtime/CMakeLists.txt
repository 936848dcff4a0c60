weedsight_add_sources()
add_subdirectory(native)
add_subdirectory(dnnl)
add_subdirectory(cuda)
