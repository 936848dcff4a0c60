"""What a caller may give as a picture."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError, FileError
from ._library import FilePath, Handle, ffi, from_path, lib

if TYPE_CHECKING:
    import PIL.Image

Picture: TypeAlias = "FilePath | NDArray[np.uint8] | PIL.Image.Image"


def checked(array: Any, dtype: type, axes: tuple[str | int, ...], what: str) -> NDArray[Any]:
    """Refuses all but an array of that type and shape, in which a named axis may have any length."""
    wanted = f"{what} must be a {dtype.__name__} array of shape ({', '.join(map(str, axes))})"
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{wanted}, and not a {type(array).__name__}")
    if array.dtype != dtype:
        raise TypeError(f"{wanted}, and this one holds {array.dtype}; scale and convert it first")
    if array.ndim != len(axes) or any(
        isinstance(a, int) and a != n for a, n in zip(axes, array.shape, strict=True)
    ):
        raise ArgumentError(f"{wanted}, and this one has the shape {array.shape}")
    return array


def array_of_pil(image: "PIL.Image.Image") -> NDArray[np.uint8]:
    from PIL import ImageOps

    if image.mode.startswith(("I", "F")):
        raise TypeError(f"a PIL image must have 8-bit samples, and this one has the mode {image.mode}")
    return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


class Pixels:
    """A copy of a picture in memory, since cameras fill the same array again."""

    name = None

    def __init__(self, picture: Picture, bgr: bool) -> None:
        pil = sys.modules.get("PIL.Image")
        if pil and isinstance(picture, pil.Image):
            if bgr:
                raise ArgumentError("bgr=True is for an array, and a PIL image knows its own colours")
            picture = array_of_pil(picture)
        array = checked(picture, np.uint8, ("rows", "columns", 3), "a picture in memory")
        # As in array[..., ::-1], which would be copied a byte at a time.
        if array.strides[2] < 0:
            array, bgr = array[..., ::-1], not bgr
        self.array, self.bgr = np.array(array, order="C"), bgr

    def frame(self) -> Any:
        """It borrows from this object."""
        rows, columns, _ = self.array.shape
        order = lib.WS_PIXEL_BGR if self.bgr else lib.WS_PIXEL_RGB
        pixels = ffi.from_buffer("uint8_t[]", self.array)
        return ffi.new("ws_frame *", lib.ws_frame_packed(order, columns, rows, pixels))

    def overlay(self) -> Handle:
        return Handle("ws_overlay", lib.ws_overlay_of_frame, self.frame())


class File:
    """A picture's file, which is read again only for an overlay."""

    def __init__(self, path: FilePath, bgr: bool) -> None:
        if bgr:
            raise ArgumentError("bgr=True is for an array, and a file knows its own colours")
        self.name, self.path = os.fspath(path), Path(path).absolute()
        self.stamp = self.present_stamp()

    def present_stamp(self) -> tuple[int, ...] | None:
        if not os.path.exists(self.path):
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def overlay(self) -> Handle:
        if self.present_stamp() != self.stamp:
            raise FileError(
                f"{self.name}: it has changed or gone since this result was made, so it has no overlay"
            )
        return Handle("ws_overlay", lib.ws_overlay_of_file, from_path(self.path))


def source_of(picture: Picture, bgr: bool) -> Pixels | File:
    return File(picture, bgr) if isinstance(picture, str | os.PathLike) else Pixels(picture, bgr)
