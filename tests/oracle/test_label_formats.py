"""Outlines against pycocotools, and real sets through every format and back."""

import csv
import os

import numpy as np
import pytest
from label_sets import (
    CATEGORIES,
    HEIGHT,
    WIDTH,
    convert,
    encode,
    read_mask,
    read_plants,
    real_part,
    rle_of,
    write_part,
)
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from bench import program

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

# The training parts take a minute more.
PARTS = ["val", "train"] if os.environ.get("WEEDSIGHT_ALL_PARTS") else ["val"]


def random_polygon(random):
    """Tangled, often beyond the image, and often on the grid where rounding decides."""
    points = random.uniform(-0.2, 1.2, (random.integers(3, 9), 2)) * [WIDTH, HEIGHT]
    return points.round(random.choice([0, 1, 1, 9])).ravel().tolist()


def random_blobs(random):
    """With holes, islands in them, and pixels that touch at a corner."""
    return np.kron(random.random((HEIGHT // 4, WIDTH // 4)) < 0.55, np.ones((4, 4), bool)) ^ (
        random.random((HEIGHT, WIDTH)) < 0.03
    )


def uncompressed(pixels):
    changes = np.flatnonzero(np.diff(pixels.T.ravel(), prepend=False))
    return {"size": [HEIGHT, WIDTH], "counts": np.diff([0, *changes, pixels.size]).tolist()}


@pytest.fixture
def outlines():
    random = np.random.default_rng(1)
    polygons = [[random_polygon(random) for _ in range(1 + i % 5 // 4)] for i in range(300)]
    runs = [form(random_blobs(random)) for form in (encode, uncompressed) for _ in range(5)]
    return polygons + runs + [encode(np.ones((HEIGHT, WIDTH)))]


def write_outlines(part, outlines):
    return write_part(part, [[{"category_id": 1, "segmentation": outline}] for outline in outlines])


def test_outlines_are_painted_and_written_as_pycocotools_has_them(tmp_path, outlines):
    ours = convert(write_outlines(tmp_path / "in", outlines), tmp_path / "out")
    coco = COCO(ours / "annotations.json")
    for number, outline in enumerate(outlines, 1):
        expected = coco_mask.decode(rle_of(outline))
        np.testing.assert_array_equal(read_mask(ours, number), expected)
        (plant,) = coco.imgToAnns[number]
        np.testing.assert_array_equal(coco.annToMask(plant), expected)
        if isinstance(outline, dict):
            assert plant["segmentation"] == encode(expected)
            assert plant["bbox"] == coco_mask.toBbox(rle_of(outline)).tolist()
            assert plant["area"] == expected.sum()


@pytest.mark.parametrize("to", ["yolo-polygons", "labelme"])
def test_holes_and_pieces_survive_as_one_polygon(tmp_path, outlines, to):
    outlines = [outline for outline in outlines if isinstance(outline, dict) or len(outline) > 1]
    there = convert(write_outlines(tmp_path / "train", outlines), tmp_path / to, to)
    back = convert(there, tmp_path / "back") / "train"
    for number, outline in enumerate(outlines, 1):
        np.testing.assert_array_equal(read_mask(back, number), coco_mask.decode(rle_of(outline)))


def test_a_mask_is_what_pycocotools_paints(tmp_path):
    source = real_part("bean/val")
    ours = convert(convert(source, tmp_path / "coco", "coco"), tmp_path / "back") / "val"
    for stem, plants in read_plants(source).items():
        mask = read_mask(ours, stem)
        expected = np.zeros_like(mask)
        for value, role in ((2, "weed"), (1, "crop")):
            rles = [
                rle_of(plant["segmentation"], *plant["size"]) for plant in plants if plant["role"] == role
            ]
            if rles:
                expected[coco_mask.decode(coco_mask.merge(rles)) > 0] = value
        np.testing.assert_array_equal(mask, expected)


# What each format holds of a plant, and how many pixels a box may move: the sets round boxes and outlines
# apart, and some boxes pass the image's edge by that much.
HOLDS = {
    "weedsight": (["id", "area", "segmentation", "keypoints"], 0),
    "coco": (["id", "area", "segmentation", "keypoints"], 0),
    "weedcoco": (["id", "area", "segmentation", "keypoints"], 0),
    "labelme": (["segmentation", "keypoints"], 0.11),
    "yolo-polygons": (["segmentation"], 0.11),
    "yolo-stems": (["keypoints"], 0.11),
    "yolo": ([], 0.11),
    "voc": ([], 1e-6),
}


@pytest.mark.parametrize("to", HOLDS)
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("name", ["soy", "bean"])
def test_plants_come_back(tmp_path, name, part, to):
    source = real_part(f"{name}/{part}")
    before = read_plants(source)
    after = read_plants(convert(convert(source, tmp_path / to, to), tmp_path / "back", "coco") / part)
    assert after.keys() == before.keys()
    pairs = [pair for stem in before for pair in zip(before[stem], after[stem], strict=True)]
    fields, tolerance = HOLDS[to]
    for field in ["name", "role", "size", *fields]:
        assert [new.get(field) for _, new in pairs] == [old.get(field) for old, _ in pairs], field
    boxes = np.array([[old["bbox"], new["bbox"]] for old, new in pairs])
    assert np.abs(boxes[:, 0] - boxes[:, 1]).max() <= tolerance


MASK_FORMS = {
    "ours": ["weedsight"],
    "ids": ["masks"],
    "16 bits": ["masks", "--16-bit", "--coding", "0", "514", "257", "65535"],
    "colours": ["masks", "--coding", "#000000", "#ff0000", "#00ff00", "#0000ff"],
    "cvat": ["cvat"],
}


@pytest.mark.parametrize("form", MASK_FORMS)
@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("name", ["soy", "bean"])
def test_masks_come_back(tmp_path, name, part, form):
    source = real_part(f"{name}/{part}")
    back = convert(convert(source, tmp_path / "there", *MASK_FORMS[form]), tmp_path / "back") / part
    for image in (source / "images").iterdir():
        assert (back / "images" / image.name).read_bytes() == image.read_bytes()
        assert np.array_equal(read_mask(back, image.stem), read_mask(source, image.stem))


def test_cvat_keeps_species(tmp_path):
    squares = [[[x, 8, x + 9, 8, x + 9, 20, x, 20]] for x in (5, 30)]
    plants = [{"category_id": i + 1, "segmentation": square} for i, square in enumerate(squares)]
    source = write_part(tmp_path / "in", [plants])
    back = read_plants(convert(convert(source, tmp_path / "cvat", "cvat"), tmp_path / "back", "coco"))
    for old, new in zip(read_plants(source)["1"], back["1"], strict=True):
        assert (new["name"], new["role"]) == (old["name"], old["role"])
        assert new["segmentation"] == encode(coco_mask.decode(rle_of(old["segmentation"])))


def write_mask(part, pixels, folder="masks", palette=None):
    (part / folder).mkdir(exist_ok=True)
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette)
    image.save(part / folder / "1.png")


@pytest.mark.parametrize("to", ["coco", "yolo-polygons", "labelme", "cvat"])
def test_a_mask_with_bare_boxes_as_label_leaves_it_keeps_its_pixels(tmp_path, to):
    boxes = [{"category_id": 1, "bbox": [4, 4, 38, 40]}, {"category_id": 2, "bbox": [20, 20, 6, 6]}]
    source = write_part(tmp_path / "train", [boxes])
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[4:12, 4:46] = mask[30:44, 4:10] = 1  # two pieces, of which one sticks out of the box
    mask[20:26, 20:26] = mask[50:60, 70:80] = 2  # the second has no box
    write_mask(source, mask)
    back = convert(convert(source, tmp_path / to, to), tmp_path / "back", "coco")
    assert np.array_equal(read_mask(convert(back, tmp_path / "ours") / "train", 1), mask)
    areas = {}
    for plant in read_plants(back / "train")["1"]:
        areas[plant["name"]] = areas.get(plant["name"], 0) + coco_mask.area(rle_of(plant["segmentation"]))
    assert areas == {CATEGORIES[0]["name"]: (mask == 1).sum(), "=no": 36, "weed": 100}


@pytest.mark.parametrize(("role", "lost"), [(1, []), (2, ["masks that differ from their plants' outlines"])])
def test_a_corrected_mask_is_not_dropped_in_silence(tmp_path, role, lost):
    source = write_part(
        tmp_path / "in", [[{"category_id": 1, "segmentation": [[0, 0, 20, 0, 20, 20, 0, 20]]}]]
    )
    write_mask(source, np.pad(np.full((20, 20), role, np.uint8), ((0, HEIGHT - 20), (0, WIDTH - 20))))
    assert (
        program.command("dataset", "convert", source, "--to", "coco", "-o", tmp_path / "out")["lost"] == lost
    )


@pytest.mark.parametrize("to", ["weedsight", "labelme", "voc"])
def test_a_weight_keeps_its_plant_and_the_users_columns(tmp_path, to):
    plants = [{"id": i, "category_id": i + 1, "bbox": [30 * i, 2, 9, 9]} for i in range(2)]
    source = write_part(tmp_path / "in", [plants])
    (source / "weights.csv").write_text("Plot;File;Weight;Annotation\nnorth;01;2,5;0\neaten;1.PNG;;1\n")
    back = convert(convert(source, tmp_path / to, to), tmp_path / "back")
    names = {str(plant["id"]): plant["name"] for plant in read_plants(back)["1"]}
    rows = csv.DictReader((back / "weights.csv").read_text().splitlines())
    assert [(names[row["annotation"]], row["grams"], row["Plot"]) for row in rows] == [
        (CATEGORIES[0]["name"], "2.5", "north"),
        ("=no", "", "eaten"),
    ]


@pytest.mark.parametrize(
    ("folder", "palette"), [("SegmentationClass", None), ("masks", [0, 0, 0, 128, 0, 0, 0, 128, 0])]
)
def test_another_tools_one_and_two_are_not_taken_for_ours(tmp_path, folder, palette):
    source = write_part(tmp_path / "in", [[]])
    (source / "annotations.json").unlink()
    values = np.resize(np.arange(3, dtype=np.uint8), (HEIGHT, WIDTH))
    write_mask(source, values, folder, palette)
    with pytest.raises(program.WeedsightError, match=r"classes\.csv"):
        convert(source, tmp_path / "guessed")
    (source / "class_names.txt").write_text("_background_\nweed\nmaize")
    with pytest.raises(program.WeedsightError, match="is 'maize' crop or weed"):
        convert(source, tmp_path / "guessed")
    ours = convert(source, tmp_path / "out", "weedsight", "--crop", "maize")
    assert np.array_equal(read_mask(ours, 1), np.array([0, 2, 1])[values])
