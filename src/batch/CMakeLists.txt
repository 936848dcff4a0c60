weedsight_add_sources()
