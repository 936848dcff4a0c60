"""Teaching a model a new crop, from pictures without labels."""

import csv
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from ._errors import ArgumentError, FileError
from ._library import FilePath, Handle, call, call_until_interrupted, ffi, from_path, from_str, lib, to_str
from ._model import setting
from ._pictures import Picture, Pixels
from ._records import Record, record_of

TAP_COLUMNS = "image", "x", "y", "label"


class Follower:
    """Passes on a lesson's progress, and ends the lesson after Ctrl-C or a failure of `on_progress`."""

    def __init__(self, on_progress: Callable[[float | None, str], object] | None) -> None:
        self.on_progress, self.stopped = on_progress, threading.Event()
        self.failure: BaseException | None = None

    def progress(self, _context: Any, fraction: float, text: Any) -> bool:
        try:
            if self.on_progress and not self.stopped.is_set():
                self.on_progress(fraction if fraction >= 0 else None, to_str(text))
        except BaseException as failure:
            self.failure = failure
            self.stopped.set()
        return not self.stopped.is_set()

    def note(self, _context: Any, text: Any) -> None:
        logging.getLogger("weedsight").warning("%s", to_str(text))

    def follow(self, work: Callable[[], None]) -> None:
        try:
            call_until_interrupted(work, self.stopped.set)
        finally:
            if self.failure:
                raise self.failure from None


def taps_file(taps: FilePath | Iterable[Mapping[str, Any]] | None, folder: str) -> FilePath | None:
    if taps is None:
        return None
    if isinstance(taps, str | os.PathLike):
        if not os.path.exists(taps):
            raise FileError(f"{taps}: there is no such taps file")
        return taps
    if hasattr(taps, "to_dict"):
        return taps_file(taps.to_dict("records"), folder)
    path = Path(folder, "taps.csv")
    with open(path, "w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        csv.writer(file).writerows([TAP_COLUMNS, *([tap[key] for key in TAP_COLUMNS] for tap in taps)])
    return path


def add_pictures(lesson: Any, pictures: Any, bgr: bool) -> None:
    if isinstance(pictures, Mapping):
        for name, picture in pictures.items():
            pixels = Pixels(picture, bgr)
            call(lib.ws_lesson_add_frame, lesson, from_str(name), pixels.frame(), ffi.NULL)
        return
    for path in [pictures] if isinstance(pictures, str | os.PathLike) else pictures:
        if not isinstance(path, str | os.PathLike):
            raise TypeError("give paths, or a dictionary from names to pictures in memory")
        call(lib.ws_lesson_add, lesson, from_path(path), ffi.NULL)


def teach(
    pictures: "FilePath | Iterable[FilePath] | Mapping[str, Picture]",
    output: FilePath,
    *,
    crop: str,
    rows: bool = False,
    taps: FilePath | Iterable[Mapping[str, Any]] | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    mm_per_pixel: float | None = None,
    max_pictures: int | None = None,
    start: FilePath | None = None,
    teacher: FilePath | None = None,
    bgr: bool = False,
    large: bool = False,
    seed: int = 1,
    threads: int = 0,
    on_progress: Callable[[float | None, str], object] | None = None,
) -> Record:
    """Makes a model for a new crop from its rows, from taps or from both, as `weedsight teach` does.

    Returns a report, whose `harm` says what is known of crop harm. Ctrl-C stops the work. Notes go to the
    logger "weedsight".

    Args:
        pictures: Paths of pictures or folders, or a dictionary from names to arrays or PIL images.
        output: Where to write the model.
        crop: The crop's name.
        rows: The crop stands in rows, which are then found in each picture.
        taps: A CSV file, records or a DataFrame, with `image`, `x`, `y`, and the `label` "crop" or "weed".
        minutes: Bounds the work, apart from a first download.
        steps: Of training, in place of the usual number.
        mm_per_pixel: The pictures' ground scale.
        max_pictures: Of more pictures, an even spread is studied.
        start: The float model to start from, in place of the built-in one.
        teacher: DINOv2's safetensors file. Without it, that is downloaded on first use.
        bgr: The arrays are in OpenCV's order.
        large: Also keep the teacher with its head, as OUTPUT-large.onnx.
        seed: The same seed gives the same model, unless `minutes` cuts the work short.
        threads: 0 for one per core.
        on_progress: Called on another thread, with the share of the present stage that is done and its name.

    >>> report = weedsight.teach("photos", "leek.onnx", crop="leek", rows=True)  # doctest: +SKIP
    >>> found = weedsight.load("leek.onnx").segment("photo.jpg")  # doctest: +SKIP
    """
    if not rows and taps is None:
        raise ArgumentError("give rows=True or taps; the command 'weedsight teach' can also ask on a page")
    follower, report, model = Follower(on_progress), ffi.new("ws_teach_report *"), from_path(output)
    with tempfile.TemporaryDirectory() as folder:
        options = {
            "crop": from_str(crop),
            "taps": from_path(taps_file(taps, folder)),
            "rows": rows,
            "from": from_path(start),
            "teacher": from_path(teacher),
            "mm_per_pixel": setting("mm_per_pixel", mm_per_pixel),
            "minutes": setting("minutes", minutes),
            "steps": steps or 0,
            "max_pictures": max_pictures or 0,
            "threads": threads,
            "large": large,
            "seed": seed,
            "progress": ffi.callback("bool(void *, double, char *)", follower.progress),
            "note": ffi.callback("void(void *, char *)", follower.note),
        }
        lesson = Handle(
            "ws_lesson", lib.ws_lesson_open, ffi.new("ws_teach_options *", options), borrowed=options
        )
        add_pictures(lesson.pointer, pictures, bgr)
        call(lib.ws_lesson_check_output, lesson.pointer, model)

        def work() -> None:
            call(lib.ws_lesson_study, lesson.pointer)
            call(lib.ws_lesson_finish, lesson.pointer, model, report)

        follower.follow(work)
    return record_of(report[0])
