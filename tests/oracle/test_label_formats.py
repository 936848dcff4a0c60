"""Outlines against pycocotools, and real sets through every format and back."""

import os

import numpy as np
import pytest
from label_sets import HEIGHT, WIDTH, convert, encode, read_mask, read_plants, real_part, rle_of, write_part
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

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
