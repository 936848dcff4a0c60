"""Does `dataset check` find copies of training images that were planted in val, and how does it scale?

Plants copies of each kind among DATA's images. With --images, it adds synthetic textures, which share no
ground with anything, until the set has that many.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from bench import program

COPIES = 10  # of each kind
chance = random.Random(2)


def crop(image: Any, share: float) -> Any:
    width, height = round(share * image.width), round(share * image.height)
    left, top = chance.randint(0, image.width - width), chance.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


KINDS: dict[str, Callable[[Any], Any]] = {
    "saved again": lambda image: image,
    "mirrored": ImageOps.mirror,
    "turned 90": lambda image: image.rotate(90, expand=True),
    "turned 20": lambda image: image.rotate(20, Image.Resampling.BILINEAR),
    "halved": lambda image: image.reduce(2),
    "stretched": lambda image: image.resize((image.width * 3 // 4, image.height)),
    "brighter": lambda image: ImageEnhance.Brightness(image).enhance(1.3),
    "cropped to 70%": lambda image: crop(image, 0.7),
    "cropped to 50%": lambda image: crop(image, 0.5),
    "cropped to 35%": lambda image: crop(image, 0.35),
    "cropped, flipped and enlarged": lambda image: ImageOps.flip(crop(image, 0.6)).resize(image.size),
}


def texture(seed: int) -> Any:
    """Clods of several sizes."""
    noise = np.random.default_rng(seed)
    layers = [Image.fromarray(noise.integers(0, 256, (3 * n, 4 * n), np.uint8)) for n in (6, 14, 30)]
    total = sum(np.array(layer.resize((320, 240), Image.Resampling.BICUBIC), np.uint16) for layer in layers)
    return Image.fromarray((np.asarray(total) // len(layers)).astype(np.uint8))


def build(data: Path, folder: Path, images: int) -> dict[str, tuple[str, str]]:
    """Returns the kind and the original of each planted file."""
    for part in ("train", "val"):
        (folder / part).mkdir()
        for image in (data / part / "images").iterdir():
            (folder / part / image.name).symlink_to(image.resolve())
    originals = sorted((folder / "train").iterdir())
    planted: dict[str, tuple[str, str]] = {}
    for kind, change in KINDS.items():
        for original in chance.sample(originals, COPIES):
            name = f"planted-{len(planted)}.jpg"
            change(Image.open(original).convert("RGB")).save(folder / "val" / name, quality=50)
            planted[name] = (kind, original.name)
    for seed in range(images - len(list(folder.glob("*/*")))):
        texture(seed).save(folder / ("train" if seed % 5 else "val") / f"texture-{seed}.jpg")
    return planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--images", type=int, default=0)
    parser.add_argument("--threads", default="1")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        planted = build(options.data, Path(name), options.images)
        command = [
            str(program.PROGRAM),
            "dataset",
            "check",
            name,
            "-o",
            name,
            "--threads",
            options.threads,
            "--json",
        ]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            result = json.load(process.stdout)
            usage = os.wait4(process.pid, 0)[2]
    leaks = {Path(leak["image"]).name: Path(leak["overlaps"]).name for leak in result["leaks"]}
    for kind in KINDS:
        found = sum(name in leaks for name, (its_kind, _) in planted.items() if its_kind == kind)
        print(f"{kind:30} {found:2} of {COPIES}")
    print("Not planted:", {name: other for name, other in leaks.items() if name not in planted})
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{result['images']} images, {seconds:.1f} s of CPU, {usage.ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
