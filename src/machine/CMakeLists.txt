weedsight_add_sources(config safety log run controls calibration)
