"""Does a mosaic of some pictures give the weeds that they give one by one?"""

import argparse
import csv
import math
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image

from bench import mosaics, program

WEED, EDGE_PX, MOVE_PX = 2, 48, 10


def iou(a: mosaics.Pixels, b: mosaics.Pixels) -> float:
    return 100 * float((a & b).sum() / max((a | b).sum(), 1))


def segment(files: list[Path], mm: float, options: list[str], out: Path) -> tuple[Any, list[mosaics.Pixels]]:
    result = program.command("segment", *files, "--mm-per-pixel", mm, "--no-overlays", *options, "-o", out)
    with open(out / "summary.csv") as table:
        return result, [np.array(Image.open(out / row["mask"])) for row in csv.DictReader(table)]


def compare(files: list[Path], mm_per_pixel: float, options: list[str], folder: Path) -> dict[str, float]:
    """`folder` is for scratch. The files that do not fill a row of the mosaic are left out."""
    columns = math.isqrt(len(files))
    rows = len(files) // columns
    files = files[: columns * rows]
    pictures = [np.array(Image.open(path).convert("RGB")) for path in files]
    mosaic = mosaics.write(folder / "field.tif", mosaics.join(pictures, columns, rows), mm_per_pixel)
    mapped = program.command("map", mosaic, *options, "-o", folder / "map")
    alone, masks = segment(files, mm_per_pixel, options, folder / "alone")
    wanted = mosaics.join(masks, columns, rows) == WEED
    found = np.array(Image.open(folder / "map/classes.tif")) == WEED
    edge = np.ones(masks[0].shape, bool)
    edge[EDGE_PX:-EDGE_PX, EDGE_PX:-EDGE_PX] = False
    # A weed that reaches an edge is decided as a whole, so all of it counts as lying there.
    _, weeds = cv2.connectedComponents((wanted | found).view(np.uint8))
    inner = ~np.isin(weeds, np.unique(weeds[mosaics.join([edge], columns, rows)]))
    differing = wanted != found
    return {
        "pictures": len(files),
        "weed_iou": iou(wanted, found),
        "weed_iou_off_edges": iou(wanted & inner, found & inner),
        "difference_at_edges_percent": 100 * float((differing & ~inner).sum() / max(differing.sum(), 1)),
        "weeds_alone": alone["weeds"],
        "weeds_mapped": mapped["weeds"],
        "unfamiliar_pictures": alone["unfamiliar"],
        "unfamiliar_percent": mapped["unfamiliar_percent"],
    }


def moved(files: list[Path], folder: Path) -> list[Path]:
    """Without their first rows and columns."""
    folder.mkdir()
    for path in files:
        pixels = np.array(Image.open(path).convert("RGB"))[MOVE_PX:, MOVE_PX:]
        Image.fromarray(pixels).save(folder / f"{path.stem}.png", compress_level=1)
    return [folder / f"{path.stem}.png" for path in files]


def moved_iou(files: list[Path], mm_per_pixel: float, options: list[str], folder: Path) -> float:
    """How well the pictures agree with themselves, moved by a few pixels: what the network alone allows."""
    weeds = []
    for name, some in ("still", files), ("moved", moved(files, folder / "cut")):
        masks = segment(some, mm_per_pixel, options, folder / name)[1]
        weeds.append(np.array(masks) == WEED)
    return iou(weeds[0][:, MOVE_PX:, MOVE_PX:], weeds[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to map and segment.")
    parser.add_argument("part", type=Path, help="such as data/peanut/val; its pictures have one size")
    parser.add_argument("--mm-per-pixel", type=float, default=1)
    arguments, options = parser.parse_known_args()
    Image.MAX_IMAGE_PIXELS = None
    with tempfile.TemporaryDirectory() as folder:
        files = sorted((arguments.part / "images").iterdir())
        figures = compare(files, arguments.mm_per_pixel, options, Path(folder))
        figures["weed_iou_with_moved_pictures"] = moved_iou(
            files, arguments.mm_per_pixel, options, Path(folder)
        )
    for name, value in figures.items():
        print(f"{name:28} {round(value, 1):g}")


if __name__ == "__main__":
    main()
