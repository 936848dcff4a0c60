"""What was found in a picture. A result owns its data, so it outlives later calls, and it can be pickled."""

import math
import os
import tempfile
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import FilePath, Handle, call, ffi, from_path, lib
from ._pictures import File, Pixels, checked
from ._plants import Plant, PlantArray
from ._records import Record, record_of

if TYPE_CHECKING:
    from ._model import Model

NOTEBOOK_SIDE_PX = 1024


def view_of(values: Any, dtype: type, *shape: int) -> NDArray[Any]:
    """Borrows the library's memory."""
    return np.ndarray(shape, dtype, ffi.buffer(values, math.prod(shape) * np.dtype(dtype).itemsize))


class Result(ABC):
    """The plants of one picture. A notebook shows it as its overlay."""

    unfamiliar: bool
    """The model does not recognise the field, and so is unsure of every plant."""

    def __init__(self, picture: Pixels | File, plants: PlantArray, unfamiliar: bool) -> None:
        self._picture, self._plants, self.unfamiliar = picture, plants, unfamiliar

    @cached_property
    def plants(self) -> list[Plant]:
        """A record for each plant, which `pandas.DataFrame` takes."""
        return self._plants.records(self._picture.name)

    @abstractmethod
    def _draw(self, overlay: Any) -> None: ...

    def _drawn(self) -> Handle:
        overlay = self._picture.overlay()
        self._draw(overlay.pointer)
        return overlay

    def overlay(self) -> NDArray[np.uint8]:
        """The picture with the result drawn on it, as an RGB array."""
        overlay = self._drawn()
        frame = lib.ws_overlay_frame(overlay.pointer)
        return view_of(frame.planes[0], np.uint8, frame.height, frame.width, 4)[..., :3].copy()

    def save_overlay(self, path: FilePath) -> None:
        """Writes the overlay to a file whose name ends in .png or .jpg."""
        overlay = self._drawn()
        if isinstance(self._picture, File) and os.path.exists(path) and self._picture.path.samefile(path):
            raise ArgumentError(f"{path}: this is the picture itself; choose another name")
        call(lib.ws_overlay_write, overlay.pointer, from_path(path))

    def _repr_png_(self) -> bytes:
        overlay = self._drawn()
        call(lib.ws_overlay_shrink, overlay.pointer, NOTEBOOK_SIDE_PX)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "overlay.png")
            call(lib.ws_overlay_write, overlay.pointer, from_path(path))
            return path.read_bytes()

    def __repr__(self) -> str:
        count = [plant.verdict for plant in self.plants].count
        plants = f"{count('treat')} to treat, {count('spare')} to spare, {count('unsure')} unsure"
        return f"<{type(self).__name__}: {plants}>"


class Segmentation(Result):
    """What `Model.segment` gives."""

    mask: NDArray[np.uint8]
    """[rows, columns], as masks/STEM.png: SOIL (0), CROP (1), WEED to treat (2) or UNSURE (255)."""
    probabilities: NDArray[np.float32]
    """[3, rows, columns] of soil, crop and weed, on the network's coarser grid."""
    cover: Record
    """The percentages `soil`, `crop`, `weed` and `unsure`, without the bias from sparing the crop."""

    def __init__(self, picture: Pixels | File, found: Any) -> None:
        super().__init__(picture, PlantArray(found.plants, found.plant_count, named=False), found.unfamiliar)
        self.mask = view_of(found.classes, np.uint8, found.height, found.width).copy()
        grid = found.probabilities
        padded = view_of(grid.values, np.float32, lib.WS_CLASS_COUNT, grid.rows, grid.columns)
        self.probabilities = padded[
            :, : math.ceil(grid.covered_rows), : math.ceil(grid.covered_columns)
        ].copy()
        self.cover = record_of(found.cover)

    def _draw(self, overlay: Any) -> None:
        mask = np.ascontiguousarray(checked(self.mask, np.uint8, ("rows", "columns"), "the mask"))
        call(lib.ws_overlay_add_classes, overlay, ffi.from_buffer("uint8_t[]", mask), *mask.shape[::-1])


class Detection(Result):
    """What `Model.detect` gives. Its plants come with the best score first."""

    boxes: NDArray[np.float32]
    """[plants, 4]: left, top, right and bottom."""
    scores: NDArray[np.float32]
    """[plants]: the model's confidence in each, from 0 to 1."""

    def __init__(self, picture: Pixels | File, found: Any, plants: PlantArray, model: "Model") -> None:
        super().__init__(picture, plants, found.unfamiliar)
        best = [found.plants[i] for i in range(found.count) if not found.plants[i].runner_up]
        corners = [(at.box.left, at.box.top, at.box.right, at.box.bottom) for at in best]
        self.boxes = np.array(corners, np.float32).reshape(-1, 4)
        self.scores = np.array([at.score for at in best], np.float32)
        self._model = model

    def _draw(self, overlay: Any) -> None:
        plants, _names = self._plants.structs()
        lib.ws_overlay_add_detected(overlay, self._model._handle.pointer, plants, len(plants))
