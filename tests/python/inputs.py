"""Synthetic inputs, and the program's answers to compare with."""

import csv
import json
import subprocess

import numpy as np
import pytest
from PIL import Image

CAMERA = {"width": 96, "height": 96, "fx": 171.4, "fy": 171.2, "cx": 48, "cy": 48, "depth_unit_mm": 1}


def program(*words):
    return json.loads(subprocess.check_output(["weedsight", *map(str, words), "--json"]))


def rows(path):
    with open(path) as table:
        return list(csv.DictReader(table))


def pixels(path):
    with Image.open(path) as image:
        return np.array(image)


def assert_as_in_table(records, table, keys):
    assert len(records) == len(table) > 0
    for record, row in zip(records, table, strict=True):
        for key in keys:
            if isinstance(record[key], float | bool):
                assert record[key] == pytest.approx(float(row[key]), rel=1e-4, abs=1e-4), key
            else:
                assert row[key] == ("" if record[key] is None else str(record[key])), key


def dome(radius_px):
    """The colour and depth of a green dome, 0.9 m below the camera, on black like the lettuces."""
    y, x = np.mgrid[-48:48, -48:48]
    height = np.sqrt(np.maximum(radius_px**2 - x**2 - y**2, 0))
    colour = np.where(height[..., None] > 0, np.uint8([70, 150, 50]), np.uint8([120, 110, 100]))
    kept = abs(x) < 30
    return colour * kept[..., None], np.uint16(905 - 4 * height) * kept


def write_lettuce(folder):
    for name in "images", "depth":
        (folder / name).mkdir()
    for number, radius_px in (1, 12), (2, 22):
        for name, array in zip(("images", "depth"), dome(radius_px), strict=True):
            Image.fromarray(array).save(folder / name / f"{number}.png")
    (folder / "camera.json").write_text(json.dumps(CAMERA))
    (folder / "weights.csv").write_text("image,species,grams\n1.png,lugano,30\n2.png,lugano,150\n")
