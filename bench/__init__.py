"""Times Weedsight beside other runtimes. docs/internals/development.md gives the method."""

import os
import sys

# Some peers report their use over the network unless they are told not to, or cannot import the reporter.
os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
