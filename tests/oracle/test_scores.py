"""`eval` and the tables of `segment`, against scores that are worked out here from the masks alone."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest
from label_sets import read_mask, real_part

from bench import program

SOIL, CROP, WEED, UNSURE = 0, 1, 2, 255
NOT_LABELLED = 255
CLASS_OF_VERDICT = {"spare": CROP, "treat": WEED, "unsure": UNSURE}
COUNT_OF_VERDICT = {"spare": "crops", "treat": "weeds", "unsure": "unsure_plants"}
COVERS = ["soil_percent", "crop_percent", "weed_percent", "unsure_percent"]
MODEL = program.ROOT / "models" / "field.onnx"


@dataclass
class Picture:
    label: np.ndarray
    mask: np.ndarray
    summary: dict
    plants: list


@dataclass
class Run:
    pictures: list
    scores: dict


def read_table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def run_on(part, results):
    program.command("segment", part / "images", "-m", MODEL, "-o", results)
    plants = read_table(results / "plants.csv")
    pictures = []
    for row in read_table(results / "summary.csv"):
        stem = Path(row["image"]).stem
        own = [plant for plant in plants if plant["image"] == row["image"]]
        pictures.append(Picture(read_mask(part, stem), read_mask(results, stem), row, own))
    assert len(pictures) == len(list((part / "masks").iterdir()))
    assert sum(len(picture.plants) for picture in pictures) == len(plants)
    return Run(pictures, program.command("eval", MODEL, part))


@pytest.fixture(scope="module")
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param != "generated":
        return run_on(real_part(f"{request.param}/val"), folder)
    program.command("generate", "--val", 12, "-o", folder / "data")
    # Generated labels have no gap of their own.
    gapped = min((folder / "data/val/masks").iterdir())
    label = read_mask(folder / "data/val", gapped.stem)
    label[100:300, 200:400] = NOT_LABELLED
    assert cv2.imwrite(str(gapped), label)
    return run_on(folder / "data/val", folder / "results")


def on_sets(*names):
    return pytest.mark.parametrize("run", names, indirect=True)


on_every_set = on_sets("peanut", "bean", "soy", "generated")


def treated_shares(picture, kind):
    """For each true plant of that class, the share of its area that the mask marks for treatment."""
    count, regions = cv2.connectedComponents((picture.label == kind).astype(np.uint8), connectivity=8)
    areas = np.bincount(regions.ravel(), minlength=count)[1:]
    treated = np.bincount(regions[picture.mask == WEED], minlength=count)[1:]
    return (treated / areas)[areas >= 0.0003 * picture.label.size]


def iou(a, b):
    return np.count_nonzero(a & b) / np.count_nonzero(a | b)


def scores_of(pictures):
    label = np.concatenate([p.label[p.label != NOT_LABELLED] for p in pictures])
    mask = np.concatenate([p.mask[p.label != NOT_LABELLED] for p in pictures])
    shares = {
        "weeds_found": np.mean(np.concatenate([treated_shares(p, WEED) for p in pictures]) >= 0.25),
        "crops_harmed": np.mean(np.concatenate([treated_shares(p, CROP) for p in pictures]) > 0.05),
        "plant_iou": iou(label != SOIL, mask != SOIL),
        "miou": np.mean([iou(label == kind, mask == kind) for kind in (SOIL, CROP, WEED)]),
        "weed_recall": np.mean(mask[label == WEED] == WEED),
        "crop_as_weed": np.mean(mask[label == CROP] == WEED),
    }
    return {name: 100 * share for name, share in shares.items()}


@on_every_set
def test_eval_scores_the_masks_that_segment_writes(run):
    expected = scores_of(run.pictures)
    assert expected["plant_iou"] > 0
    assert {name: run.scores[name] for name in expected} == pytest.approx(expected, abs=0.5)


@on_every_set
def test_the_summary_agrees_with_the_masks_and_the_plants(run):
    for picture in run.pictures:
        row = picture.summary
        assert set(np.unique(picture.mask)) <= {SOIL, CROP, WEED, UNSURE}
        assert min(float(row[name]) for name in COVERS) >= 0
        assert sum(float(row[name]) for name in COVERS) == pytest.approx(100, abs=0.003)
        assert float(row["target_percent"]) == pytest.approx(100 * np.mean(picture.mask == WEED), abs=0.001)
        listed = Counter(COUNT_OF_VERDICT[plant["verdict"]] for plant in picture.plants)
        assert listed == Counter({name: int(row[name]) for name in COUNT_OF_VERDICT.values()})


@on_every_set
def test_a_listed_plant_lies_on_the_class_of_its_verdict(run):
    """A point may lie at a plant's edge, where the mask blends it with the soil."""
    found = [
        (CLASS_OF_VERDICT[plant["verdict"]], picture.mask[int(plant["y"]), int(plant["x"])])
        for picture in run.pictures
        for plant in picture.plants
    ]
    listed, marked = np.array(found).T
    assert np.mean(listed == marked) >= 0.9
    assert np.count_nonzero((listed == WEED) != (marked == WEED)) <= 0.02 * len(found)
    assert not np.any((listed == CROP) & (marked == WEED) | (listed == WEED) & (marked == CROP))


@on_sets("peanut", "bean")
def test_weed_cover_is_within_a_tenth_of_the_labels(run):
    estimated = np.mean([float(p.summary["weed_percent"]) for p in run.pictures])
    labelled = np.mean([100 * np.mean(p.label[p.label != NOT_LABELLED] == WEED) for p in run.pictures])
    assert estimated == pytest.approx(labelled, rel=0.1)
