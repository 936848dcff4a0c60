"""The peer of `weedsight segment --no-overlays`: a worker on each core, JPEGs decoded at reduced size, and
quick compression. It takes every picture to be the size of the first."""

import csv
import importlib
import multiprocessing
import pickle
import sys
import zlib
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from bench import peers
from bench.pipeline import Pipeline

peer, setting, model, workers = pickle.loads(Path(sys.argv[1]).read_bytes())
files, output = sorted(Path(sys.argv[2]).iterdir()), Path(sys.argv[3])
width, height = Image.open(files[0]).size
halved = min(width, height) >= 2 * model.working_size
pipelines: list[Pipeline] = []


def start_worker() -> None:
    cv2.setNumThreads(1)
    pipelines.append(Pipeline(peer, setting, model, width, height, threads=1))


def segment(path: Path) -> tuple[str, float, float]:
    bgr = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_2 if halved else cv2.IMREAD_COLOR)
    classes = pipelines[0].from_rgb(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))
    mask = Image.fromarray(classes)
    mask.putpalette([0, 0, 0, 0, 255, 0, 255, 0, 0])
    mask.save(output / "masks" / f"{path.stem}.png", compress_level=1, compress_type=zlib.Z_RLE)
    crop, weed = (100 * float(np.count_nonzero(classes == value)) / classes.size for value in (1, 2))
    return path.name, crop, weed


importlib.import_module(peers.module_name(peer))  # once, before the workers fork
(output / "masks").mkdir(parents=True)
with (
    multiprocessing.get_context("fork").Pool(workers, start_worker) as pool,
    open(output / "summary.csv", "w") as table,
):
    csv.writer(table).writerows([("image", "crop", "weed"), *pool.imap(segment, files, chunksize=8)])
