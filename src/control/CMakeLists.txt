weedsight_add_sources(geometry odometry map schedule)
