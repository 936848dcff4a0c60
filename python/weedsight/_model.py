"""Loading a model, and running it."""

import warnings
from typing import Any

from ._errors import ArgumentError, PictureWarning
from ._ffi import WS_MOST_LIKELY
from ._library import FilePath, Handle, Workers, absolute, call, ffi, from_path, from_str, lib
from ._pictures import File, Picture, Pixels, source_of
from ._plants import PlantArray
from ._records import Record, record_of
from ._results import Detection, Segmentation
from ._scores import score

UNFAMILIAR = (
    "a picture is not like the fields where the model learnt this crop, so it cannot tell crop from weed "
    "there; weedsight.teach() teaches it your field"
)
SHRUNK = "a large picture was shrunk, so small plants may have vanished; give its scale as mm_per_pixel"


def warn_of(unfamiliar: bool, shrunk: bool = False) -> None:
    """Python shows each warning once for each line that calls us."""
    if unfamiliar:
        warnings.warn(UNFAMILIAR, PictureWarning, stacklevel=3)
    if shrunk:
        warnings.warn(SHRUNK, PictureWarning, stacklevel=3)


def setting(name: str, value: float | None) -> float:
    """The library takes 0 for its default, which nobody who writes threshold=0 expects."""
    if value is not None and not value > 0:
        raise ArgumentError(f"{name} is {value}; give a number above 0, or None for the default")
    return 0 if value is None else float(value)


def decision(threshold: float | None, most_likely: bool) -> float:
    if most_likely and threshold is not None:
        raise ArgumentError("give threshold or most_likely, not both")
    return WS_MOST_LIKELY if most_likely else setting("threshold", threshold)


def run(on_file: Any, on_frame: Any, worker: Any, source: Pixels | File, found: Any) -> None:
    if isinstance(source, File):
        call(on_file, worker, from_path(source.name), found)
    else:
        call(on_frame, worker, source.frame(), found)


class Model:
    """A trained network, from `load`. Any number of threads may use it at once."""

    info: Record
    """What the model says about itself, such as its `task`, `crops`, `species` and `licence`."""

    def __init__(self, path: FilePath | None = None, threads: int = 1) -> None:
        self._handle = Handle("ws_model", lib.ws_model_load, from_path(path))
        self._path, self._threads, self._workers = absolute(path), threads, Workers()
        info = lib.ws_model_describe(self._handle.pointer)[0]
        self.info = record_of(info, "species", "species_count")
        self.info["species"] = [record_of(info.species[i]) for i in range(info.species_count)]

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._path, self._threads)

    def __repr__(self) -> str:
        return f"<Model to {self.info.task}: {self._path or 'built in'}>"

    def _for_crop(self, crop: str | None) -> Handle:
        whole = self._handle
        return Handle("ws_model", lib.ws_model_for_crop, whole.pointer, from_str(crop), borrowed=whole)

    def _borrow(self, kind: str, options: str, crop: str | None, **settings: float) -> Any:
        def create() -> Handle:
            model, chosen = (
                self._for_crop(crop),
                ffi.new(f"{options} *", {"threads": self._threads, **settings}),
            )
            return Handle(kind, getattr(lib, f"{kind}_create"), model.pointer, chosen, borrowed=model)

        return self._workers.borrow((kind, crop, settings), create)

    def segment(
        self,
        picture: Picture,
        *,
        crop: str | None = None,
        bgr: bool = False,
        mm_per_pixel: float | None = None,
        threshold: float | None = None,
        most_likely: bool = False,
    ) -> Segmentation:
        """Finds soil, crop and weed, as `weedsight segment` does.

        Args:
            picture: A path, a uint8 array [rows, columns, 3] in RGB, or a PIL image. A file or PIL image is
                turned upright by its EXIF orientation.
            crop: The crop in the picture, such as "soy". A model for several crops then finds more weeds.
            bgr: The array is in OpenCV's order.
            mm_per_pixel: The picture's ground scale. It sets the size at which the model sees the picture,
                and gives each plant its `area_cm2`.
            threshold: The weed probability that a plant needs to be treated, in place of the model's own.
            most_likely: Gives each pixel its most likely class, without sparing the crop.

        >>> found = weedsight.load().segment("photo.jpg", crop="soy")
        >>> found.mask.shape, found.mask.dtype.name
        ((240, 320), 'uint8')
        >>> weeds = [(plant.x, plant.y) for plant in found.plants if plant.verdict == "treat"]
        """
        source, found = source_of(picture, bgr), ffi.new("ws_segmentation *")
        with self._borrow(
            "ws_segmenter",
            "ws_segment_options",
            crop,
            mm_per_pixel=setting("mm_per_pixel", mm_per_pixel),
            weed_threshold=decision(threshold, most_likely),
        ) as segmenter:
            run(lib.ws_segment_file, lib.ws_segment_frame, segmenter, source, found)
            result = Segmentation(source, found)
        warn_of(found.unfamiliar, found.shrunk)
        return result

    def detect(
        self,
        picture: Picture,
        *,
        bgr: bool = False,
        mm_per_pixel: float | None = None,
        min_score: float | None = None,
    ) -> Detection:
        """Finds a box and a species for each plant, as `weedsight detect` does.

        `min_score` is the least score of a plant, in place of the model's own. The rest is as in `segment`.

        >>> found = weedsight.load(weedsight.MODELS / "soy-detector.onnx").detect("photo.jpg")
        >>> found.boxes.shape == (len(found.plants), 4)
        True
        """
        source, found = source_of(picture, bgr), ffi.new("ws_detections *")
        plants, count = ffi.new("ws_plant **"), ffi.new("int *")
        with self._borrow(
            "ws_detector",
            "ws_detect_options",
            None,
            mm_per_pixel=setting("mm_per_pixel", mm_per_pixel),
            min_score=setting("min_score", min_score),
        ) as detector:
            run(lib.ws_detect_file, lib.ws_detect_frame, detector, source, found)
            call(lib.ws_detector_plants, detector, plants, count)
            result = Detection(source, found, PlantArray(plants[0], count[0]), self)
        warn_of(found.unfamiliar, found.shrunk)
        return result

    def evaluate(
        self,
        data: FilePath,
        *,
        crop: str | None = None,
        mm_per_pixel: float | None = None,
        threshold: float | None = None,
        most_likely: bool = False,
        min_score: float | None = None,
        detector: "Model | None" = None,
        threads: int = 0,
    ) -> Record:
        """Scores the model on the labelled images of DATA/val, or of DATA itself, as `weedsight eval` does.

        Shares are percentages, and NaN where there is nothing to divide by. A weight model takes its boxes
        from `detector`, or else from the labels. `threads` is 0 for one per core. Ctrl-C stops the work.

        >>> scores = weedsight.load().evaluate("data", crop="bean")
        >>> scores.images, 0 <= scores.crops_harmed <= 100
        (2, True)
        """
        options = {
            "threads": threads,
            "mm_per_pixel": setting("mm_per_pixel", mm_per_pixel),
            "weed_threshold": decision(threshold, most_likely),
            "min_score": setting("min_score", min_score),
            "detector": detector._handle.pointer if detector else ffi.NULL,
        }
        scores = score(self._for_crop(crop), self.info, data, options)
        warn_of(bool(scores.get("unfamiliar")))
        return scores


def load(path: FilePath | None = None, *, threads: int = 1) -> Model:
    """Loads the built-in model, an ONNX file from Weedsight or Ultralytics, or an ensemble's folder.

    `threads` share the work on each picture, and 0 is one per core. For many pictures it is faster to leave
    it at 1, and to call the model from several threads.

    >>> weedsight.load().info.task
    'segment'
    """
    return Model(path, threads)
