"""Calling the C library. cffi releases the interpreter's lock for every call."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from . import _errors
from ._ffi import ffi as ffi

FilePath: TypeAlias = str | os.PathLike[str]

FOLDER = Path(__file__).parent
lib: Any = ffi.dlopen(str(FOLDER / "libweedsight.so"))

EXCEPTIONS: dict[int, type[_errors.Error]] = {
    lib.WS_ERR_ARGUMENT: _errors.ArgumentError,
    lib.WS_ERR_IO: _errors.FileError,
    lib.WS_ERR_FORMAT: _errors.FormatError,
    lib.WS_ERR_UNSUPPORTED: _errors.UnsupportedError,
    lib.WS_ERR_MEMORY: _errors.OutOfMemoryError,
}


def call(function: Callable[..., int], *arguments: object) -> None:
    """For a function that returns a status, and takes a ws_error last."""
    error = ffi.new("ws_error *")
    if status := function(*arguments, error):
        raise EXCEPTIONS.get(status, _errors.Error)(to_str(error.message))


def call_until_interrupted(work: Callable[[], None], stop: Callable[[], None]) -> None:
    """Python sees Ctrl-C only between calls into C. So `work` gets a thread, and this one waits for it."""
    with ThreadPoolExecutor(1, "weedsight") as thread:
        thread.submit(int).result()  # a thread whose start is interrupted would not be waited for
        try:
            thread.submit(work).result()
        finally:
            stop()


def to_str(text: Any) -> Any:
    return ffi.string(text).decode(errors="replace") if text else None


def from_bytes(text: bytes) -> Any:
    if b"\0" in text:
        raise _errors.ArgumentError(f"{text!r} holds a null character")
    return ffi.new("char[]", text)


def from_str(text: str | None) -> Any:
    """The caller keeps the result for as long as C reads it, as with the next."""
    return ffi.NULL if text is None else from_bytes(str.encode(text))


def from_path(path: FilePath | None) -> Any:
    return ffi.NULL if path is None else from_bytes(os.fsencode(path))


def absolute(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path).absolute()


def release(free: Callable[[Any], None], pointer: Any, process: int, borrowed: object) -> None:
    # A forked child has none of the threads that freeing would wait for.
    if os.getpid() == process:
        free(pointer)


class Handle:
    """Owns what a function such as ws_segmenter_create makes, and keeps alive what that borrows."""

    def __init__(self, kind: str, create: Any, *arguments: object, borrowed: object = None) -> None:
        made = ffi.new(f"{kind} **")
        call(create, *arguments, made)
        self.pointer = made[0]
        free = getattr(lib, f"{kind}_free")
        # Not at exit, when a daemon thread may still be using it.
        weakref.finalize(self, release, free, self.pointer, os.getpid(), borrowed).atexit = False


class Workers:
    """Lends each call a segmenter or detector of its own, and keeps the last few for later calls."""

    def __init__(self) -> None:
        self._idle: list[tuple[object, Handle]] = []
        self._most = max(8, len(os.sched_getaffinity(0)))
        self._lock = threading.Lock()

    @contextmanager
    def borrow(self, settings: object, create: Callable[[], Handle]) -> Iterator[Any]:
        key = os.getpid(), settings
        with self._lock:
            found = next((entry for entry in reversed(self._idle) if entry[0] == key), None)
            if found:
                self._idle.remove(found)
        worker = found[1] if found else create()
        try:
            yield worker.pointer
        finally:
            with self._lock:
                self._idle.append((key, worker))
                del self._idle[: -self._most]
