"""Starts the weedsight program. This is outside the package, so that a command need not wait for NumPy."""

import os
import signal
import sys


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    program = os.path.join(os.path.dirname(__file__), "weedsight", "bin", "weedsight")
    os.execv(program, [program, *sys.argv[1:]])
