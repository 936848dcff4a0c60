"""The fake devices and the simulated clock of tests/support/fake_kernel.h and fake_clock.h."""

import ctypes
import os
import struct
from contextlib import contextmanager
from functools import cache

from bench.program import BUILD

LIBRARY = BUILD / "tests/libfake_kernel.so"


@cache
def library():
    loaded = ctypes.CDLL(str(LIBRARY))
    loaded.fake_clock_start.restype = ctypes.c_char_p
    return loaded


def fit_fake_devices(folder, rows_per_frame=0):
    """With every line low. Returns what to add to the environment of a program that runs in `folder`."""
    (folder / "kernel").write_bytes(struct.pack("i", rows_per_frame).ljust(1 << 16, b"\0"))
    os.mkfifo(folder / "edges")
    return {"LD_PRELOAD": str(LIBRARY), "FAKE_CLOCK": library().fake_clock_start(False).decode()}


@contextmanager
def clock_held():
    library().fake_clock_hold()
    try:
        yield
    finally:
        library().fake_clock_start(False)
