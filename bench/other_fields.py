"""A model's scores on the crops that it knows, and on fields that it never trained on.

These sets only report: nothing may be chosen by them.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.field import heading, row
from bench.program import ROOT, command

KNOWN = {"peanut": "peanut", "bean": "bean", "soy": "soy", "maize": "maize-rose"}
OTHER = ("carrot-cwfid", "beet-drone", "maize-drone")
NOT_LABELLED = 255
# Excess green, of colours that add up to 1, runs from -1 to 2.
GREEN_STEPS = np.linspace(-1, 2, 601)
LEAF_GREEN = 0.03


def scores(args: argparse.Namespace, data: Path, *words: object) -> Any:
    return command("eval", args.model, data, "--threads", args.threads, *words)


def with_interval(result: Any, key: str) -> str:
    low, high = result["intervals"][key]
    return f"{result[key]:.1f} ({low:.1f}-{high:.1f})"


def examples(part: Path) -> list[tuple[Path, Path]]:
    return [(image, part / "masks" / f"{image.stem}.png") for image in sorted((part / "images").iterdir())]


def excess_green(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    colours = rgb.astype(np.float64)
    green: NDArray[np.float64] = 3 * colours[..., 1] / np.maximum(colours.sum(-1), 1) - 1
    return green


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return np.array(Image.open(path).convert("RGB"))


def best_greenness_iou(part: Path) -> float:
    """With the one threshold that is best for this set, which only its labels can tell."""
    plants, soil = np.zeros((2, len(GREEN_STEPS) - 1))
    for image, mask in examples(part):
        green, labels = excess_green(read_rgb(image)), np.array(Image.open(mask))
        soil += np.histogram(green[labels == 0], GREEN_STEPS)[0]
        plants += np.histogram(green[(labels > 0) & (labels != NOT_LABELLED)], GREEN_STEPS)[0]
    return float(100 * (plants[::-1].cumsum() / (plants.sum() + soil[::-1].cumsum())).max())


def set_on_other_soil(plants: Path, soils: Path, out: Path) -> None:
    """Only the green pixels of the outlines move, since rough outlines would bring their own soil along."""
    (out / "images").mkdir()
    (out / "masks").mkdir()
    grounds = examples(soils)
    for index, (image, mask) in enumerate(examples(plants)):
        rgb, labels = read_rgb(image), np.array(Image.open(mask))
        ground = Image.open(grounds[index % len(grounds)][0]).convert("RGB").resize(rgb.shape[1::-1])
        leaves = (labels > 0) & (labels != NOT_LABELLED) & (excess_green(rgb) > LEAF_GREEN)
        Image.fromarray(np.where(leaves[..., None], rgb, np.array(ground))).save(out / "images" / mask.name)
        Image.fromarray(labels * leaves).save(out / "masks" / mask.name)


def known_crops(args: argparse.Namespace) -> None:
    rest = ("plant_iou", "miou", "weed_recall", "weed_precision", "crop_as_weed")
    heading(
        "Decision",
        "Set",
        "weeds_found",
        "crops_harmed",
        *rest,
        "Unfamiliar",
        "Most harmed under another name",
    )
    for decision in (["--crop"], [], ["--most-likely", "--crop"]):
        for crop, name in KNOWN.items():
            result = scores(args, args.data / name, *decision, *[crop] * bool(decision))
            others = [other for other in KNOWN if other != crop and decision == ["--crop"]]
            wrong = [scores(args, args.data / name, "--crop", other)["crops_harmed"] for other in others]
            row(
                " ".join(decision),
                crop,
                with_interval(result, "weeds_found"),
                with_interval(result, "crops_harmed"),
                *(f"{result[key]:.2f}" for key in rest),
                f"{result['unfamiliar']} of {result['images']}",
                f"{max(wrong):.1f}" if wrong else "",
            )


def other_fields(args: argparse.Namespace) -> None:
    heading(
        "Set", "Unfamiliar", "Crop plants harmed", "Most under any crop's name", "Plant IoU", "Of greenness"
    )
    for name in OTHER:
        result = scores(args, args.data / name)
        named = max(scores(args, args.data / name, "--crop", crop)["crops_harmed"] for crop in KNOWN)
        shares = (
            result["crops_harmed"],
            named,
            result["plant_iou"],
            best_greenness_iou(args.data / name / "val"),
        )
        row(name, f"{result['unfamiliar']} of {result['images']}", *(f"{share:.1f}" for share in shares))
    print(f"\nStubble called plant: {100 - scores(args, args.data / 'stubble')['soil_iou']:.3f}%")
    with tempfile.TemporaryDirectory() as folder:
        set_on_other_soil(args.data / "soy/val", args.data / "stubble/val", Path(folder))
        result = scores(args, Path(folder), "--crop", "soy", "--most-likely")
    print(f"Soy on stubble, crop area called weed: {result['crop_as_weed']:.2f}%")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--model", type=Path, default=ROOT / "models/field.onnx")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    known_crops(args)
    other_fields(args)


if __name__ == "__main__":
    main()
