weedsight_add_sources(gdal ground tiles files)
