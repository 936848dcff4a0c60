"""Detectors' scores against pycocotools, and their files against ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime as ort
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from bench import inputs, program

SIZE = 160


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Half-trained, so that there are misses, duplicates and wrong species to count."""
    folder = tmp_path_factory.mktemp("detection")
    program.command("generate", "--train", 6, "--val", 6, "--size", f"{SIZE}x{SIZE}", "-o", folder)
    options = ("--alpha", 0.3, "--size", SIZE, "--crop-size", 64, "--steps", 150, "--threads", 1)
    program.command("train", "detect", folder / "train", *options, "-o", folder / "m.onnx")
    return folder


def detect(folder, model, min_score):
    program.command(
        "detect", folder / "val/images", "-m", model, "--min-score", min_score, "-o", folder / "out"
    )
    return json.loads((folder / "out/detections.json").read_text())


def coco_ap(truth, plants):
    """AP by IoU and category, in percent, and NaN for a category without plants."""
    labels = COCO()
    labels.dataset = {"info": {}} | truth
    labels.createIndex()
    evaluation = COCOeval(labels, labels.loadRes(plants), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    ap = evaluation.eval["precision"][:, :, :, 0, -1].mean(axis=1)
    return np.where(ap < 0, np.nan, 100 * ap)


def test_ap_equals_pycocotools(folder):
    path = folder / "val/annotations.json"
    truth = json.loads(path.read_text())
    for plant in truth["annotations"][::7]:
        plant["iscrowd"] = 1
    path.write_text(json.dumps(truth))
    found = detect(folder, folder / "m.onnx", 0.001)
    image_ids = {image["file_name"].split("/")[-1]: image["id"] for image in truth["images"]}
    category_ids = {category["name"]: category["id"] for category in truth["categories"]}
    plants = [
        {
            "image_id": image_ids[found["images"][plant["image_id"] - 1]["file_name"]],
            "category_id": category_ids[found["categories"][plant["category_id"] - 1]["name"]],
            "bbox": plant["bbox"],
            "score": plant["score"],
            "runner_up": "runner_up" in plant,
        }
        for plant in found["annotations"]
    ]
    ours = program.command("eval", folder / "m.onnx", folder)

    ap = coco_ap(truth, plants)
    assert 5 < ours["map50"] < 95
    assert ours["map50"] == pytest.approx(np.nanmean(ap[0]), abs=0.01)
    assert ours["map50_95"] == pytest.approx(np.nanmean(ap), abs=0.01)
    for species in ours["species"]:
        wanted = ap[0, sorted(category_ids.values()).index(category_ids[species["name"]])]
        assert species["ap50"] == (None if np.isnan(wanted) else pytest.approx(wanted, abs=0.01))

    weeds = {category["id"] for category in truth["categories"] if category["supercategory"] == "weed"}

    def merged(plants):
        return [
            p | {"category_id": 1} for p in plants if p["category_id"] in weeds and not p.get("runner_up")
        ]

    one_class = truth | {"categories": [{"id": 1}], "annotations": merged(truth["annotations"])}
    assert ours["weed"]["ap50_95"] == pytest.approx(coco_ap(one_class, merged(plants)).mean(), abs=0.01)


@pytest.mark.parametrize(("name", "tolerance"), [("m-float.onnx", 1e-4), ("m.onnx", 0.05)])
def test_onnx_runtime_gives_the_best_plant(folder, name, tolerance):
    """By the formulas in docs/reference/model-files.md."""
    onnx.checker.check_model(folder / name, full_check=True)
    found = detect(folder, folder / name, 0.001)
    best = found["annotations"][0]
    picture = inputs.planar(np.array(Image.open(found["images"][0]["path"]).convert("RGB")))
    session = ort.InferenceSession(folder / name, providers=["CPUExecutionProvider"])
    scores, boxes = (values[0] for values in session.run(["scores", "boxes"], {"image": picture}))
    assert best["score"] == pytest.approx(1 / (1 + np.exp(-scores.max())), abs=tolerance)

    # Ours is a mean with its neighbours' boxes.
    row, column = np.unravel_index(scores.max(axis=0).argmax(), scores.shape[1:])
    centre = 8 * np.array([column, row]) + 4
    edges = 8 * (np.exp(boxes[:, row, column]) - 0.75)
    corners = np.clip([*(centre - edges[:2]), *(centre + edges[2:])], 0, SIZE)
    x, y, width, height = best["bbox"]
    if "float" in name:
        np.testing.assert_allclose([x, y, x + width, y + height], corners, atol=0.2 * max(width, height))
