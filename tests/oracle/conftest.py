import bench  # noqa: F401 (turns off the oracles' telemetry before any test imports them)
