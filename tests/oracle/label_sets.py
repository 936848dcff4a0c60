"""Small data sets, and reading ours back, for the tests of the label formats."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from bench import program

WIDTH, HEIGHT = 96, 64
CATEGORIES = [
    {"id": 1, "name": "maïs <doux> & co", "supercategory": "crop"},
    {"id": 2, "name": "=no", "supercategory": "weed"},
]
ROLES = ["--crop", CATEGORIES[0]["name"], "--weed", CATEGORIES[1]["name"]]


def convert(source, target, to="weedsight", *options):
    program.command("dataset", "convert", source, "--to", to, "-o", target, "--threads", 1, *options)
    return target


def encode(pixels):
    rle = coco_mask.encode(np.asfortranarray(pixels.astype(np.uint8)))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def rle_of(segmentation, width=WIDTH, height=HEIGHT):
    if isinstance(segmentation, list):
        return coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))
    uncompressed = isinstance(segmentation["counts"], list)
    return coco_mask.frPyObjects(segmentation, height, width) if uncompressed else segmentation


def write_part(part, plants_by_image):
    """`plants_by_image` has a list of COCO annotations, without ids, for each image."""
    (part / "images").mkdir(parents=True)
    images, annotations = [], []
    for number, plants in enumerate(plants_by_image, 1):
        name = f"images/{number}.png"
        Image.new("RGB", (WIDTH, HEIGHT), (number % 256, 90, 60)).save(part / name)
        images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for plant in plants:
            annotations.append({"id": len(annotations) + 1, "image_id": number, "iscrowd": 0, **plant})
    document = {"images": images, "annotations": annotations, "categories": CATEGORIES}
    (part / "annotations.json").write_text(json.dumps(document))
    return part


def read_plants(part):
    """From an image's stem to its annotations, which also get a "name", a "role" and the image's "size"."""
    document = json.loads((part / "annotations.json").read_text())
    categories = {category["id"]: category for category in document["categories"]}
    images = {image["id"]: image for image in document["images"]}
    plants = {Path(image["file_name"]).stem: [] for image in images.values()}
    for plant in document["annotations"]:
        category, image = categories[plant["category_id"]], images[plant["image_id"]]
        plant.update(
            name=category["name"], role=category["supercategory"], size=(image["width"], image["height"])
        )
        plants[Path(image["file_name"]).stem].append(plant)
    return plants


def read_mask(part, stem):
    return np.array(Image.open(part / "masks" / f"{stem}.png"))


def real_part(name):
    if "WEEDSIGHT_DATA" not in os.environ:
        pytest.skip("WEEDSIGHT_DATA is not set")
    return Path(os.environ["WEEDSIGHT_DATA"]) / name
