"""Does a mosaic of some pictures give the weeds that they give one by one?"""

import argparse
import csv
import math
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bench import mosaics, program

WEED, EDGE_PX = 2, 48


def iou(a: mosaics.Pixels, b: mosaics.Pixels) -> float:
    return 100 * float((a & b).sum() / max((a | b).sum(), 1))


def compare(files: list[Path], mm_per_pixel: float, options: list[str], folder: Path) -> dict[str, float]:
    """`folder` is for scratch. The files that do not fill a row of the mosaic are left out."""
    columns = math.isqrt(len(files))
    rows = len(files) // columns
    files = files[: columns * rows]
    pictures = [np.array(Image.open(path).convert("RGB")) for path in files]
    mosaic = mosaics.write(folder / "field.tif", mosaics.join(pictures, columns, rows), mm_per_pixel)
    mapped = program.command("map", mosaic, *options, "-o", folder / "map")
    scale = ("--mm-per-pixel", mm_per_pixel, "--no-overlays")
    alone = program.command("segment", *files, *scale, *options, "-o", folder / "alone")
    with open(folder / "alone/summary.csv") as table:
        masks = [np.array(Image.open(folder / "alone" / row["mask"])) for row in csv.DictReader(table)]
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to map and segment.")
    parser.add_argument("part", type=Path, help="such as data/peanut/val; its pictures have one size")
    parser.add_argument("--mm-per-pixel", type=float, default=1)
    arguments, options = parser.parse_known_args()
    Image.MAX_IMAGE_PIXELS = None
    with tempfile.TemporaryDirectory() as folder:
        files = sorted((arguments.part / "images").iterdir())
        for name, value in compare(files, arguments.mm_per_pixel, options, Path(folder)).items():
            print(f"{name:28} {round(value, 1):g}")


if __name__ == "__main__":
    main()
