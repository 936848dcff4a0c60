"""Weighing plants, and dosing weeds."""

import json
import os
import tempfile
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import FilePath, Handle, absolute, call, ffi, from_path, from_str, lib, to_str
from ._model import setting, warn_of
from ._pictures import File, Picture, Pixels, checked, source_of
from ._plants import VERDICTS, Plant, PlantArray
from ._records import Record, record_of
from ._results import Result


class Product:
    """A herbicide's rates, from a product file. The rates are yours: Weedsight gives no agronomic advice."""

    def __init__(self, path: FilePath) -> None:
        self._handle = Handle("ws_product", lib.ws_product_load, from_path(path))
        self.name: str = to_str(lib.ws_product_name(self._handle.pointer))

    def dose(self, species: str | None, grams: float | None, area_m2: float = 0) -> Record:
        """The dose for a weed of that weight, and its `microlitres` on that much ground.

        A weed of no known weight, or whose species is not in the file, gets the full rate and is flagged.

        >>> dose = weedsight.Product(weedsight.EXAMPLES / "product.ini").dose("grass", grams=0.5)
        >>> dose.l_per_ha, dose.basis
        (2.0, 'by_weight')
        """
        name, weight = from_str(species), setting("grams", grams)
        weed = {"species": name, "grams": weight, "upper_grams": weight, "area_m2": area_m2}
        plant = ffi.new("ws_dose_plant *", {"weed": True, "has_depth": True, **weed})
        return record_of(lib.ws_dose_for(self._handle.pointer, plant))


class Weighing(Result):
    """What `Weigher.weigh` gives."""

    ground_m2: float | None
    """The ground that the picture shows."""
    doses: Record | None
    """With a product: the picture's `microlitres`, and the `saving_percent` against spraying all of it."""

    def __init__(self, picture: Pixels | File, found: Any, weigher: "Weigher") -> None:
        super().__init__(picture, PlantArray(found.plants, found.count), found.unfamiliar)
        self.ground_m2 = found.ground_m2 or None
        self.doses = record_of(found.doses) if weigher._settings["product"] else None
        self._weigher = weigher

    @cached_property
    def plants(self) -> list[Plant]:
        """Each plant also has its `outcome`, and its `grams` with the 90% interval `low_grams` to
        `high_grams`, which are None unless it was "weighed". With a product it has `l_per_ha`,
        `microlitres`, `basis` and `flagged`, as in weights.csv."""
        records = self._plants.records(self._picture.name)
        for record, plant in zip(records, self._plants.structs()[0], strict=True):
            weight = record_of(plant.weight, "box_m2")
            record.update(
                weight if weight.outcome == "weighed" else dict.fromkeys(weight), outcome=weight.outcome
            )
            if self.doses:
                record.update(record_of(plant.dose, "area_m2"))
        return records

    def _draw(self, overlay: Any) -> None:
        plants, _names = self._plants.structs()
        call(lib.ws_overlay_add_weighed, overlay, self._weigher._handle.pointer, plants, len(plants))


def read_camera(camera: FilePath | Mapping[str, Any]) -> Any:
    if isinstance(camera, Mapping):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "camera.json")
            path.write_text(json.dumps(dict(camera), default=lambda array: array.tolist()))
            return read_camera(path)
    read = ffi.new("ws_rgbd_camera *")
    call(lib.ws_rgbd_camera_read, from_path(camera), read)
    return read


def known_plant(plant: Mapping[str, Any], species: Any) -> dict[str, Any]:
    if plant["verdict"] not in VERDICTS:
        raise ArgumentError(f"a plant's verdict is {plant['verdict']!r}; give one of {', '.join(VERDICTS)}")
    left, top = plant["left"], plant["top"]
    box = left, top, left + plant["width"], top + plant["height"]
    return {"box": box, "species": species, "verdict": VERDICTS.index(plant["verdict"])}


class Weigher:
    """Estimates each plant's fresh weight and doses the weeds, as `weedsight weigh` does.

    Threads that share a weigher take turns.

    Args:
        models: The path of a weight model, or of one for each species.
        detector: The path of a model that finds the plants and names their species.
        product: The path of a product file, to give each weed a dose.
        camera: For pictures in memory: the path of a camera.json, or a dictionary with its keys.
        min_score: The detector's least score, in place of its own.
        views: How many turned and mirrored views of a plant to average, in place of the model's own number.
        threads: That share each picture's work; 0 for one per core.
    """

    def __init__(
        self,
        models: FilePath | Sequence[FilePath],
        *,
        detector: FilePath | None = None,
        product: FilePath | None = None,
        camera: FilePath | Mapping[str, Any] | None = None,
        min_score: float | None = None,
        views: int | None = None,
        threads: int = 1,
    ) -> None:
        paths = [models] if isinstance(models, str | os.PathLike) else list(models)
        names = [from_path(path) for path in paths]
        options = {
            "models": ffi.new("char *[]", names),
            "model_count": len(names),
            "detector": from_path(detector),
            "product": from_path(product),
            "camera": ffi.NULL if camera is None else read_camera(camera),
            "min_score": setting("min_score", min_score),
            "views": views or 0,
            "threads": threads,
        }
        chosen = ffi.new("ws_picture_weigher_options *", options)
        self._handle = Handle("ws_picture_weigher", lib.ws_picture_weigher_create, chosen)
        self._lock = threading.Lock()
        self._settings: dict[str, Any] = {
            "models": [absolute(path) for path in paths],
            "detector": absolute(detector),
            "product": absolute(product),
            "camera": dict(camera) if isinstance(camera, Mapping) else absolute(camera),
            "min_score": min_score,
            "views": views,
            "threads": threads,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Weigher, **self._settings), ()

    def weigh(
        self,
        picture: Picture,
        depth: NDArray[np.uint16] | None = None,
        *,
        plants: Iterable[Mapping[str, Any]] | None = None,
        species: str | None = None,
        bgr: bool = False,
    ) -> Weighing:
        """Weighs the plants that the detector finds, or else `plants`, or else the picture as one plant.

        Args:
            picture: As for `Model.segment`. PART/images/STEM.jpg takes its depth from PART/depth/STEM.png,
                and its camera from PART/camera.json.
            depth: For a picture in memory: uint16 [rows, columns] in the camera's unit, with 0 for missing.
            plants: Records with `left`, `top`, `width`, `height`, `verdict` and, if known, `species`.
            species: Of a picture that is one plant.
            bgr: The array is in OpenCV's order.

        >>> weigher = weedsight.Weigher(weedsight.MODELS / "lettuce-weight.onnx")
        >>> [plant] = weigher.weigh("lettuce/images/1.png").plants
        >>> plant.low_grams < plant.grams < plant.high_grams
        True
        """
        source, found, name = source_of(picture, bgr), ffi.new("ws_weighed_picture *"), from_str(species)
        known, lent = ffi.new("ws_known_plants *", {"species": name}), ffi.NULL
        if plants is not None:
            named = [(plant, from_str(plant.get("species"))) for plant in plants]
            known.plants = boxes = ffi.new("ws_known_plant[]", [known_plant(*pair) for pair in named])
            known.count = len(boxes)
        if depth is not None:
            if isinstance(source, File):
                raise ArgumentError(
                    "a file's depth is read from beside it; with a depth array, give an array"
                )
            depth = np.require(
                checked(depth, np.uint16, ("rows", "columns"), "depth"), requirements=["C", "A"]
            )
            lent = ffi.new("ws_depth *", [ffi.from_buffer("uint16_t[]", depth), *depth.shape[::-1]])
        weigher = self._handle.pointer
        with self._lock:
            if isinstance(source, File):
                call(lib.ws_weigh_picture_file, weigher, from_path(source.name), known, found)
            else:
                call(lib.ws_weigh_picture_frame, weigher, source.frame(), lent, known, found)
            result = Weighing(source, found, self)
        warn_of(found.unfamiliar)
        return result
