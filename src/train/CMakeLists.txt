weedsight_add_sources(losses loop int8 segment detect weigh)
add_subdirectory(cuda)
