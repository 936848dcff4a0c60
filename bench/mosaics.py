"""Pictures joined into GeoTIFFs, for the benchmarks and tests of `weedsight map`."""

import math
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

Pixels = NDArray[Any]
UTM_31_NORTH, CORNER = 32631, (500_000.0, 5_000_000.0)


def join(pictures: Sequence[Pixels], columns: int, rows: int) -> Pixels:
    """Row by row, starting again when they run out."""
    cells = [pictures[i % len(pictures)] for i in range(columns * rows)]
    return np.vstack([np.hstack(cells[row * columns : (row + 1) * columns]) for row in range(rows)])


def geo_tags(mm_per_pixel: float) -> list[tuple[int, str, int, Sequence[float], bool]]:
    keys = (1, 1, 0, 4, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, UTM_31_NORTH, 3076, 0, 1, 9001)
    return [
        (33550, "d", 3, (mm_per_pixel / 1000, mm_per_pixel / 1000, 0), True),
        (33922, "d", 6, (0, 0, 0, *CORNER, 0), True),
        (34735, "H", len(keys), keys, True),
    ]


def write(path: Path, pixels: Pixels, mm_per_pixel: float = 1) -> Path:
    """Uncompressed RGB or RGBA, in UTM with its top left at CORNER."""
    tifffile.imwrite(path, pixels, photometric="rgb", rowsperstrip=16, extratags=geo_tags(mm_per_pixel))
    return path


def translate(source: Path, target: Path, options: str) -> Path:
    subprocess.run(["gdal_translate", "-q", *options.split(), source, target], check=True)
    return target


def repeat(source: Path, target: Path, megapixels: float) -> None:
    """A square mosaic of the compressed tiles of `source` over and over, which takes no time to encode."""
    with tifffile.TiffFile(source) as file:
        page = file.pages.first
        stored = source.read_bytes()
        tiles = [
            stored[at : at + size] for at, size in zip(page.dataoffsets, page.databytecounts, strict=True)
        ]
        side = page.tilewidth
        across, down = page.imagewidth // side, page.imagelength // side
        count = math.ceil(1000 * megapixels**0.5 / side)
        tifffile.imwrite(
            target,
            (tiles[y % down * across + x % across] for y in range(count) for x in range(count)),
            shape=(count * side, count * side, page.samplesperpixel),
            dtype=np.uint8,
            tile=(side, side),
            bigtiff=True,
            photometric=page.photometric,
            compression=page.compression,
            predictor=page.predictor,
            jpegtables=page.jpegtables,
            subsampling=page.subsampling,
            extratags=geo_tags(1),
        )
