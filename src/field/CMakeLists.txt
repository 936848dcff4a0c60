weedsight_add_sources()
add_subdirectory(calibration)
