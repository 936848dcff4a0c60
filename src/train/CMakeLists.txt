weedsight_add_sources(losses loop cuda int8 segment detect weigh)
