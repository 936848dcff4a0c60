"""libweedsight from Python, through build/libbridge.so."""

import ctypes as c
import enum
import functools
import os
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.program import BUILD, WeedsightError

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]


class Backend(enum.IntEnum):
    AUTO = 0
    NATIVE = 1
    DNNL = 2


class Isa(enum.IntEnum):
    C = 0
    AVX2 = 1
    AVX512 = 2
    NEON = 3
    NEON_DOT = 4


class Error(c.Structure):
    _fields_ = (("status", c.c_int), ("message", c.c_char * 1024))


class Shape(c.Structure):
    _fields_ = (("rank", c.c_int), ("dim", c.c_int * 4))


class Frame(c.Structure):
    _fields_ = (
        *((name, c.c_int) for name in ("format", "width", "height")),
        ("planes", c.c_void_p * 3),
        ("strides", c.c_size_t * 3),
        *((name, c.c_bool) for name in ("full_range", "bt709")),
    )


@functools.cache
def library() -> c.CDLL:
    loaded = c.CDLL(str(BUILD / "libbridge.so"))
    loaded.ws_session_input.restype = loaded.ws_session_output.restype = c.POINTER(c.c_float)
    loaded.ws_session_output_shape.restype = Shape
    loaded.ws_frame_packed.restype = Frame
    loaded.ws_isa_has_bf16.restype = c.c_bool
    loaded.bridge_peak.restype = c.c_double
    return loaded


def call(function: str, *arguments: Any) -> None:
    """Calls a function that returns a status and takes an error last."""
    error = Error()
    if getattr(library(), function)(*arguments, c.byref(error)):
        raise WeedsightError(error.message.decode(errors="replace"))


def c_shapes(shapes: Sequence[Sequence[int]]) -> c.Array[Shape]:
    return (Shape * len(shapes))(*(Shape(len(shape), (c.c_int * 4)(*shape)) for shape in shapes))


class Session:
    def __init__(
        self,
        path: Path,
        shapes: Sequence[Sequence[int]],
        threads: int = 1,
        backend: Backend = Backend.AUTO,
        pixels: bool = False,
        bf16: bool = False,
    ) -> None:
        self.shapes = shapes
        self.network = c.c_void_p()
        weakref.finalize(self, library().bridge_close, self.network)
        call(
            "bridge_open",
            os.fsencode(path),
            c_shapes(shapes),
            threads,
            backend,
            pixels,
            bf16,
            c.byref(self.network),
        )
        self.session = c.cast(self.network, c.POINTER(c.c_void_p)).contents

    def _images(self, getter: Any, index: int, shape: Sequence[int]) -> list[Floats]:
        """Views of a tensor's memory, which is in one piece for each image of a batch."""
        count, each = (shape[0], shape[1:]) if len(shape) == 4 else (1, shape)
        return [np.ctypeslib.as_array(getter(self.session, index, n), tuple(each)) for n in range(count)]

    def feed(self, values: Floats, index: int = 0) -> None:
        views = self._images(library().ws_session_input, index, self.shapes[index])
        for view, image in zip(views, values.reshape(len(views), *views[0].shape), strict=True):
            view[...] = image

    def run(self) -> None:
        library().ws_session_run(self.session)

    def read(self, index: int = 0) -> Floats:
        described = library().ws_session_output_shape(self.session, index)
        shape = described.dim[: described.rank]
        return np.stack(self._images(library().ws_session_output, index, shape)).reshape(shape)


class Segmenter:
    """The public API, on one YUV420 frame that stays in place. It lives as long as the process."""

    def __init__(self, path: Path, threads: int, yuv: Bytes) -> None:
        self.yuv, self.height, self.width = yuv, len(yuv) * 2 // 3, yuv.shape[1]
        yuv420 = 4
        self.frame = library().ws_frame_packed(yuv420, self.width, self.height, yuv.ctypes)
        self.segmenter, self.classes = c.c_void_p(), c.POINTER(c.c_uint8)()
        call("bridge_open_segmenter", os.fsencode(path), threads, c.byref(self.segmenter))

    def run(self) -> None:
        call("bridge_segment", self.segmenter, c.byref(self.frame), c.byref(self.classes))

    def read(self) -> Bytes:
        return np.ctypeslib.as_array(self.classes, (self.height, self.width)).copy()


class Detector:
    """The same for a detector, on one RGB picture."""

    def __init__(self, path: Path, threads: int, rgb: Bytes) -> None:
        self.rgb = rgb
        self.frame = library().ws_frame_packed(0, rgb.shape[1], rgb.shape[0], rgb.ctypes)
        self.detector, self.plants = c.c_void_p(), c.c_int()
        call("bridge_open_detector", os.fsencode(path), threads, c.byref(self.detector))

    def run(self) -> None:
        call("bridge_detect", self.detector, c.byref(self.frame), c.byref(self.plants))


def rewrite(source: Path, target: Path, fold: bool = False) -> None:
    call("bridge_rewrite", os.fsencode(source), os.fsencode(target), fold)


def write_dinov2(target: Path, weights: Path | None = None) -> None:
    """Without weights, they come from the cache or the hub."""
    call("bridge_write_dinov2", weights and os.fsencode(weights), os.fsencode(target))


def count_macs(path: Path, shape: Sequence[int]) -> int:
    macs = c.c_int64()
    call("bridge_count_macs", os.fsencode(path), c_shapes([shape]), c.byref(macs))
    return macs.value


def best_isa() -> Isa:
    isa = c.c_int()
    call("ws_isa_choose", c.byref(isa))
    return Isa(isa.value)


def has_bf16() -> bool:
    return bool(library().ws_isa_has_bf16(best_isa()))


@functools.cache
def peak_macs_per_s(isa: Isa, int8: bool) -> float:
    return float(library().bridge_peak(isa, int8))
