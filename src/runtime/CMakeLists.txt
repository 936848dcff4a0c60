weedsight_add_sources(. native dnnl cuda)
