"""The Python package against the C API, on two threads, beside Ultralytics, and over many calls.

Needs `make test` for build/python, the target `bridge`, and cffi.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from bench.bridge import Bytes
from bench.program import BUILD, command
from bench.race import Side, Unavailable, Work, agreeing, race
from bench.yolo import import_ultralytics

if TYPE_CHECKING:
    import weedsight

BATCH = 20


def load(threads: int) -> "weedsight.Model":
    sys.path.insert(0, str(BUILD / "python"))
    import weedsight

    warnings.simplefilter("ignore", weedsight.PictureWarning)
    return weedsight.load(threads=threads)


def prepare_c(picture: Bytes, threads: int) -> Work:
    """One bare call of ws_segment_frame, to which cffi adds under a microsecond."""
    model = load(threads)
    from weedsight._library import Handle, ffi, lib

    options = ffi.new("ws_segment_options *", {"threads": threads})
    segmenter = Handle(
        "ws_segmenter", lib.ws_segmenter_create, model._handle.pointer, options, borrowed=model
    )
    rows, columns, _ = picture.shape
    frame = ffi.new(
        "ws_frame *", lib.ws_frame_packed(lib.WS_PIXEL_RGB, columns, rows, ffi.from_buffer(picture))
    )
    found = ffi.new("ws_segmentation *")
    return Work(
        partial(lib.ws_segment_frame, segmenter.pointer, frame, found, ffi.NULL),
        lambda: (segmenter, picture, np.array(ffi.buffer(found.classes, rows * columns)).reshape(rows, -1))[
            2
        ],
    )


def prepare_package(picture: Bytes, threads: int, field: str) -> Work:
    model = load(threads)
    return Work(lambda: getattr(model.segment(picture), field), lambda: model.segment(picture).mask)


def prepare_callers(picture: Bytes, callers: int) -> Work:
    model, pool = load(1), ThreadPoolExecutor(callers)

    def share(_: int) -> None:
        for _ in range(BATCH // callers):
            model.segment(picture)

    return Work(lambda: list(pool.map(share, range(callers))), lambda: None)


def prepare_ultralytics(picture: Bytes, threads: int, model: str) -> Work:
    try:
        yolo = import_ultralytics(Path(tempfile.mkdtemp()))
    except ImportError as error:
        raise Unavailable from error
    import torch

    yolo.settings.update(sync=False)
    network, bgr = yolo.YOLO(model), picture[..., ::-1].copy()
    network.predict(bgr, device="cpu", verbose=False)
    torch.set_num_threads(threads)  # the first prediction chooses its own number
    return Work(lambda: network.predict(bgr, device="cpu", verbose=False)[0].masks, lambda: None)


def compare(picture: Bytes, threads: int, rounds: int, peers: list[str]) -> None:
    ours = [
        Side("C API", "", partial(prepare_c, picture, threads)),
        Side("Weedsight", "mask", partial(prepare_package, picture, threads, "mask")),
        Side("Weedsight", "mask and plants", partial(prepare_package, picture, threads, "plants")),
    ]
    theirs = [
        Side("Ultralytics", name, partial(prepare_ultralytics, picture, threads, name)) for name in peers
    ]
    ran = race(ours + theirs, rounds, turn_s=0.15)
    agreeing(ours, lambda side: "" if np.array_equal(side.result, ours[0].result) else "another mask")
    for side in ran:
        ratios = " | ".join(f"{side.median_s / other.median_s:.3f}" for other in ours[:2])
        print(
            f"| {threads} | {side} | {side.median_s * 1e3:.2f} ± {side.spread:.0%} | {ratios} |", flush=True
        )


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch_memory(picture: Bytes, calls: int) -> None:
    """On a part of the picture that the network sees at its own size, so that the calls are short."""
    model, part = load(1), picture[192:256, 288:352]
    scale, start_s = model.info.mm_per_pixel, time.monotonic()
    for tenth in range(1, 11):
        plants = sum(len(model.segment(part, mm_per_pixel=scale).plants) for _ in range(calls // 10))
        print(f"{tenth * (calls // 10)} calls, {plants} plants: {resident_mb():.2f} MB resident")
    print(f"{time.monotonic() - start_s:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.python_package", description=__doc__)
    parser.add_argument("--picture", type=Path, help="resized to 640x480; without it, a synthetic one")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument(
        "--peers",
        nargs="*",
        default=["yolo26n-seg.yaml", "yolo26n-sem.yaml"],
        help="a yaml gives random weights",
    )
    parser.add_argument(
        "--memory", type=int, metavar="CALLS", help="only watch the memory over so many calls"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command("generate", "-o", folder)
        with Image.open(given.picture or next(Path(folder).glob("val/images/*"))) as image:
            picture = np.array(image.convert("RGB").resize((640, 480)))
    if given.memory:
        watch_memory(picture, given.memory)
        return
    print("| Threads | Side | ms | Against the C API | Against the package's mask |\n" + "|---" * 5 + "|")
    for threads in given.threads:
        compare(picture, threads, given.rounds, given.peers)
    callers = [Side("Weedsight", f"{count}", partial(prepare_callers, picture, count)) for count in (1, 2)]
    one, two = (BATCH / side.median_s for side in race(callers, given.rounds, turn_s=0.3))
    print(f"\nPictures a second: {one:.0f} from one Python thread, {two:.0f} from two ({two / one:.2f}x)")


if __name__ == "__main__":
    main()
