"""The peer of `weedsight map`, with rasterio and ONNX Runtime: a worker on each core, and overlapping tiles.

It writes the classes and the weeds' places. It has no cells, prescription or report, checks no tile for being
familiar, and joins no plants across seams. Usage: map_script.py MOSAIC MODEL WORKERS TILE FOLDER
"""

import multiprocessing
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime as ort
import rasterio
from numpy.typing import NDArray
from rasterio.windows import Window

MARGIN, CELL, FAINT_WEED = 64, 4, 0.2
mosaic, model, workers, own, folder = (
    sys.argv[1],
    sys.argv[2],
    int(sys.argv[3]),
    int(sys.argv[4]),
    sys.argv[5],
)
seen = own + 2 * MARGIN
opened: dict[str, Any] = {}


def start_worker() -> None:
    cv2.setNumThreads(1)
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    for name, size in (("batch", 1), ("image_height", seen), ("image_width", seen)):
        options.add_free_dimension_override_by_name(name, size)
    opened["session"] = session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    opened["threshold"] = float(session.get_modelmeta().custom_metadata_map["weedsight.weed_threshold"])
    opened["mosaic"] = rasterio.open(mosaic)


def read(left: int, top: int) -> NDArray[np.uint8]:
    source = opened["mosaic"]
    x, y = max(left - MARGIN, 0), max(top - MARGIN, 0)
    window = Window(
        x, y, min(left + own + MARGIN, source.width) - x, min(top + own + MARGIN, source.height) - y
    )
    rgb = cv2.merge(list(source.read((1, 2, 3), window=window)))
    above, before = y - top + MARGIN, x - left + MARGIN
    border = above, seen - above - window.height, before, seen - before - window.width
    padded: NDArray[np.uint8] = cv2.copyMakeBorder(rgb, *border, cv2.BORDER_REPLICATE) if any(border) else rgb
    return padded


def map_tile(corner: tuple[int, int]) -> tuple[tuple[int, int], NDArray[np.uint8], NDArray[np.float64]]:
    soil, crop, weed = opened["session"].run(["probabilities"], {"bytes": read(*corner)[None]})[0][0]
    count, patches, _, middles = cv2.connectedComponentsWithStats(
        ((weed > crop) & (weed > FAINT_WEED)).view(np.uint8)
    )
    cells = np.flatnonzero(patches)
    weeds, crops = (np.bincount(patches.flat[cells], plane.flat[cells], count) for plane in (weed, crop))
    treated = weeds > opened["threshold"] * (weeds + crops)
    spared = np.zeros(patches.shape, np.uint8)
    spared.flat[cells] = 255 * ~treated[patches.flat[cells]]
    inside = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    # Bytes enlarge and compare several times faster than floats.
    soil, crop, weed = (
        cv2.resize(cv2.convertScaleAbs(plane, alpha=255), (seen, seen))[inside]
        for plane in (soil, crop, weed)
    )
    is_weed = cv2.compare(weed, cv2.max(soil, crop), cv2.CMP_GT)
    marks = cv2.resize(spared, (seen, seen), interpolation=cv2.INTER_NEAREST)[inside] | 2
    places = CELL * middles[treated] - MARGIN
    owned = places[((places >= 0) & (places < own)).all(1)] + corner
    return corner, cv2.max((crop > soil).view(np.uint8), is_weed & marks), owned


with rasterio.open(mosaic) as source:
    width, height, transform, system = source.width, source.height, source.transform, source.crs
corners = [(x, y) for y in range(0, height, own) for x in range(0, width, own)]
layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate", "zlevel": 1}
with (
    rasterio.Env(GDAL_CACHEMAX=64 << 20),
    multiprocessing.get_context("fork").Pool(workers, start_worker) as pool,
    rasterio.open(
        Path(folder, "classes.tif"), "w", "GTiff", width, height, 1, system, transform, "uint8", **layout
    ) as out,
    open(Path(folder, "weeds.csv"), "w") as table,
):
    for (x, y), classes, places in pool.imap(map_tile, corners, chunksize=4):
        classes = classes[: height - y, : width - x]
        out.write(classes, 1, window=Window(x, y, *classes.shape[::-1]))
        np.savetxt(table, np.column_stack(transform * places.T), "%.3f", ",")
    pool.close()
    pool.join()  # so that their time counts
