"""Ultralytics and LabelMe load what we write, and we load what they write."""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from label_sets import CATEGORIES, HEIGHT, ROLES, WIDTH, convert, encode, read_mask, read_plants, write_part

NAMES = [category["name"] for category in CATEGORIES]
TRIANGLE, SQUARE = [10, 8, 40.5, 12, 20, 44], [60, 20, 90, 20, 90, 50, 60, 50]
PLANTS = [
    {"category_id": 1, "segmentation": [TRIANGLE], "bbox": [10, 8, 30.5, 36], "keypoints": [22, 20.5, 2]},
    {"category_id": 2, "segmentation": [SQUARE], "bbox": [60, 20, 30, 30]},
]


@pytest.fixture
def source(tmp_path):
    for part in ("train", "val"):
        write_part(tmp_path / "source" / part, [PLANTS, []])
    return tmp_path / "source"


@pytest.fixture(scope="module")
def yolo(tmp_path_factory):
    settings = {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    with mock.patch.dict(os.environ, settings, YOLO_CONFIG_DIR=str(tmp_path_factory.mktemp("yolo"))):
        from ultralytics import data
        from ultralytics.data import converter, utils  # noqa: F401 (reached through `data`)

        with mock.patch.object(utils, "check_font"):  # it would download one
            yield data


@pytest.fixture(scope="module")
def labelme():
    """Its files are read and written without its window, so Qt need not be installed."""
    for name in ("PyQt5", "imgviz", "imgviz.io"):
        sys.modules.setdefault(name, mock.MagicMock())
    from labelme import _label_file

    return _label_file


@pytest.mark.parametrize(
    ("to", "task"), [("yolo", "detect"), ("yolo-polygons", "segment"), ("yolo-stems", "pose")]
)
def test_ultralytics_loads_ours(tmp_path, source, yolo, to, task):
    data = yolo.utils.check_det_dataset(
        str(convert(source, tmp_path / to, to) / "data.yaml"), autodownload=False
    )
    assert data["names"] == dict(enumerate(NAMES))
    for part in ("train", "val"):
        planted, bare = yolo.YOLODataset(img_path=data[part], data=data, task=task, augment=False).labels
        assert len(bare["cls"]) == 0
        assert planted["cls"].ravel().tolist() == [0, 1]
        size = np.array([WIDTH, HEIGHT])
        centres, extents = planted["bboxes"][:, :2] * size, planted["bboxes"][:, 2:] * size
        boxes = np.hstack([centres - extents / 2, extents])
        np.testing.assert_allclose(boxes, [plant["bbox"] for plant in PLANTS], atol=1e-3)
        if task == "segment":
            np.testing.assert_allclose((planted["segments"][0] * size).ravel(), TRIANGLE, atol=1e-3)
        if task == "pose":
            np.testing.assert_allclose(
                planted["keypoints"][:, 0] * [*size, 1], [[22, 20.5, 2], [0, 0, 0]], atol=1e-3
            )


@pytest.mark.parametrize("polygons", [False, True])
def test_we_load_what_ultralytics_writes(tmp_path, source, yolo, polygons):
    from ultralytics.utils import YAML

    ours, theirs = convert(source, tmp_path / "coco", "coco") / "train", tmp_path / "theirs"
    yolo.converter.convert_coco(str(ours), str(theirs), use_segments=polygons, cls91to80=False)
    (ours / "images").rename(theirs / "images" / "train")
    (written,) = (theirs / "labels").rglob("1.txt")
    written.parent.rename(theirs / "labels" / "train")
    YAML.save(
        theirs / "data.yaml", {"path": "/elsewhere", "train": "images/train", "names": dict(enumerate(NAMES))}
    )
    plants = read_plants(convert(theirs, tmp_path / "back", "coco", *ROLES) / "train")
    assert plants["2"] == []
    for old, new, name in zip(PLANTS, plants["1"], NAMES, strict=True):
        assert new["name"] == name
        np.testing.assert_allclose(new["bbox"], old["bbox"], atol=2e-3)
        np.testing.assert_allclose(new["segmentation"], old["segmentation"] if polygons else [], atol=2e-3)


def test_labelme_loads_ours(tmp_path, source, labelme):
    shapes = labelme.read_label_file(
        str(convert(source, tmp_path / "out", "labelme") / "val/images/1.json")
    ).shapes
    assert [
        (shape["label"], shape["shape_type"], np.ravel(shape["points"]).tolist()) for shape in shapes
    ] == [
        (NAMES[0], "polygon", TRIANGLE),
        ("stem", "point", [22, 20.5]),
        (NAMES[1], "polygon", SQUARE),
    ]
    assert shapes[0]["group_id"] == shapes[1]["group_id"] != shapes[2]["group_id"]


def test_we_load_what_labelme_writes(tmp_path, source, labelme):
    folder = Path(source / "val" / "images").rename(tmp_path / "photos")
    patch = np.random.default_rng(0).random((9, 12)) < 0.7

    def shape(kind, label, points, **more):
        return {"label": label, "points": np.reshape(points, (-1, 2)).tolist(), "shape_type": kind, **more}

    shapes = [
        shape("polygon", NAMES[0], TRIANGLE),
        shape("point", "stem", [22, 20.5]),
        shape("rectangle", NAMES[1], [90, 50, 60, 20]),
        shape("circle", NAMES[1], [50, 55, 53, 59]),
        shape("mask", NAMES[0], [70, 3, 81, 11], mask=labelme.utils.img_arr_to_b64(patch.astype(np.uint8))),
    ]
    labelme.write_label_file(
        str(folder / "1.json"),
        shapes=shapes,
        image_path="..\\photos\\1.png",
        image_height=HEIGHT,
        image_width=WIDTH,
        image_data=(folder / "1.png").read_bytes(),
    )
    labelme.read_label_file(str(folder / "1.json"))
    back = convert(folder, tmp_path / "back", "weedsight", *ROLES)
    polygon, box, circle, _ = read_plants(back)["1"]
    assert (polygon["role"], polygon["segmentation"], polygon["keypoints"]) == (
        "crop",
        [TRIANGLE],
        [22, 20.5, 2],
    )
    assert (box["role"], box["bbox"]) == ("weed", [60, 20, 30, 30])
    np.testing.assert_allclose(circle["bbox"], [45, 50, 10, 10])
    assert encode(read_mask(back, 1)[3:12, 70:82]) == encode(patch)
    assert (back / "unlabelled/images/2.png").exists()
