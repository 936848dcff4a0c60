"""How does a model do on a crop that it has never seen, and after minutes of fine-tuning on it?

Scores the model on the crop's val beside an excess-green threshold, fine-tunes it on a few of the crop's
training images, and scores it again.
"""

import argparse
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import distillation, program

LEVELS = 1021  # 2G - R - B runs from -510 to 510
Counts = NDArray[np.int64]


def greenness(rgb: Counts, normalised: bool) -> Counts:
    """From 0 to LEVELS - 1. Normalised, it is that of the same colour at one brightness."""
    excess = 2 * rgb[..., 1] - rgb[..., 0] - rgb[..., 2]
    levels: Counts = 510 + (255 * excess // np.maximum(rgb.sum(-1), 1) if normalised else excess)
    return levels


def labelled_pixels(part: Path) -> Iterator[tuple[Counts, NDArray[np.bool_]]]:
    for image in sorted((part / "images").glob("[!.]*")):
        mask = np.array(Image.open(part / "masks" / f"{image.stem}.png"))
        yield np.array(Image.open(image).convert("RGB"), np.int64)[mask != 255], mask[mask != 255] > 0


def iou_by_threshold(part: Path, normalised: bool) -> NDArray[np.float64]:
    counts = np.zeros(2 * LEVELS, np.int64)
    for rgb, plant in labelled_pixels(part):
        counts += np.bincount(2 * greenness(rgb, normalised) + plant, minlength=2 * LEVELS)
    soil_above, plant_above = counts.reshape(LEVELS, 2)[::-1].cumsum(0)[::-1].T
    shares: NDArray[np.float64] = 100 * plant_above / (plant_above[0] + soil_above)
    return shares


def excess_green_iou(data: Path) -> float:
    """On val, with the form and threshold that are best on train."""
    trained = [iou_by_threshold(data / "train", normalised) for normalised in (False, True)]
    normalised = bool(trained[1].max() > trained[0].max())
    return float(iou_by_threshold(data / "val", normalised)[trained[normalised].argmax()])


def plant_iou(confusion: list[list[int]]) -> float:
    counts = np.array(confusion)
    return float(100 * counts[1:, 1:].sum() / (counts.sum() - counts[0, 0]))


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.new_crop", description=__doc__)
    parser.add_argument("model", type=Path, help="a float model that was trained without this crop")
    parser.add_argument("data", type=Path, help="a folder with train/ and val/")
    parser.add_argument("--labelled", type=int, default=20, help="images to fine-tune on")
    parser.add_argument("--leave-out", nargs="*", default=[], help="stems of images with wrong labels")
    parser.add_argument("--minutes", type=float, default=3)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--program", type=Path, default=program.PROGRAM)
    args = parser.parse_args()
    weedsight = functools.partial(distillation.weedsight, args)
    with tempfile.TemporaryDirectory() as folder:
        labelled, _ = distillation.split(args.data, args.labelled, Path(folder), args.leave_out)
        tuned = Path(folder) / "tuned.onnx"
        weedsight("train", "segment", labelled, "--from", args.model, "--minutes", args.minutes, "-o", tuned)
        scores = {
            f"{name}, {rule}": weedsight("eval", model, args.data / "val", *options)
            for name, model in (("Unseen", args.model), ("Fine-tuned", tuned))
            for rule, options in (("default decision", ()), ("most likely class", ("--most-likely",)))
        }
    distillation.show(scores)
    print(f"\nIoU of plant against soil\nExcess green: {excess_green_iou(args.data):.1f}")
    for name, result in scores.items():
        print(f"{name}: {plant_iou(result['confusion']):.1f}")


if __name__ == "__main__":
    main()
