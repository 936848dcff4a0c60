import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from inputs import CAMERA, assert_as_in_table, dome, program, rows

import weedsight

LETTUCE = weedsight.MODELS / "lettuce-weight.onnx"
WEEDS = Path(__file__).parents[1] / "stored/files/weigh.onnx"
PRODUCT = weedsight.EXAMPLES / "product.ini"
WEIGHT = ["grams", "low_grams", "high_grams", "outcome", "species", "verdict"]
DOSE = ["l_per_ha", "microlitres", "basis", "flagged"]


def test_files_and_arrays_weigh_as_in_the_program(lettuce):
    program("weigh", lettuce, "-m", LETTUCE, "--species", "lugano", "-o", "out")
    weigher = weedsight.Weigher(LETTUCE, camera=CAMERA | {"fx": np.float64(CAMERA["fx"])})
    files = [weigher.weigh(lettuce / f"images/{number}.png", species="lugano") for number in (1, 2)]
    arrays = [weigher.weigh(*map(np.asfortranarray, dome(size)), species="lugano") for size in (12, 22)]
    for small, large in files, pickle.loads(pickle.dumps(arrays)):
        assert_as_in_table(small.plants + large.plants, rows("out/weights.csv"), WEIGHT)
        assert small.plants[0].grams < large.plants[0].grams
        assert small.overlay().shape == (384, 384, 3)
        assert small.doses is None


@pytest.mark.filterwarnings("ignore::weedsight.PictureWarning")
def test_a_detectors_plants_are_dosed_as_in_the_program(data, photo):
    shutil.copytree(data / "val", "part")
    for name in "images", "depth":
        max(Path("part", name).iterdir()).unlink()
    detector = weedsight.MODELS / "soy-detector.onnx"
    options = ["-m", WEEDS, "--detector", detector, "--min-score", 0.05, "--dose", PRODUCT]
    totals = program("weigh", "part", *options, "-o", "out")
    found = weedsight.Weigher(WEEDS, detector=detector, product=PRODUCT, min_score=0.05).weigh(photo)
    assert_as_in_table(found.plants, rows("out/weights.csv"), WEIGHT + DOSE)
    assert found.doses.microlitres == pytest.approx(totals["microlitres"])
    assert found.ground_m2 == pytest.approx(totals["ground_m2"])


def test_only_a_weed_that_is_clear_of_the_crop_gets_a_dose():
    def box(left, size, verdict):
        return {
            "left": left,
            "top": 20,
            "width": size,
            "height": size,
            "species": "grass",
            "verdict": verdict,
        }

    plants = [box(4, 30, "spare"), box(8, 10, "treat"), box(40, 10, "unsure"), box(60, 10, "treat")]
    weigher = weedsight.Weigher([LETTUCE], product=PRODUCT, camera=CAMERA)
    found = weigher.weigh(*dome(12), plants=plants)
    assert [plant.verdict for plant in found.plants] == ["spare", "unsure", "unsure", "treat"]
    assert [plant.l_per_ha for plant in found.plants] == [0, 0, 0, 4]
    assert found.plants[3].grams is None
    assert (found.doses.weeds, found.doses.spared, found.doses.flagged) == (3, 2, 1)
    assert weigher.weigh(*dome(12), plants=[]).plants == []
    for wrong in box(np.nan, 5, "treat"), box(9, -5, "treat"), box(9, 5, "weed"):
        with pytest.raises(weedsight.ArgumentError, match="plant"):
            weigher.weigh(*dome(12), plants=[wrong])


def test_depth_from_a_lens_of_its_own_is_registered():
    colour, depth = dome(22)
    lens = {"width": 192, "height": 192, "fx": 342.8, "fy": 342.4, "cx": 96.5, "cy": 96.5}
    camera = CAMERA | {"depth": lens, "rotation": np.eye(3), "translation_mm": [0, 0, 0]}
    [aligned] = weedsight.Weigher(LETTUCE, camera=CAMERA).weigh(colour, depth).plants
    [registered] = (
        weedsight.Weigher(LETTUCE, camera=camera).weigh(colour, depth.repeat(2, 0).repeat(2, 1)).plants
    )
    assert registered.grams == pytest.approx(aligned.grams, rel=0.1)


def test_wrong_depth_is_refused():
    colour, depth = dome(12)
    weigher = weedsight.Weigher(LETTUCE, camera=CAMERA)
    for wrong, kind, words in (
        (depth / 1000, TypeError, "holds float64"),
        (depth.astype(">u2"), TypeError, "holds >u2"),
        (depth[:50], ValueError, "depth is 96x50"),
        (depth * 10, ValueError, "depth_unit_mm"),
        (None, ValueError, "needs the picture's depth"),
    ):
        with pytest.raises(kind, match=words):
            weigher.weigh(colour, wrong)
    assert weigher.weigh(colour, 0 * depth).plants[0].outcome == "no_depth"
    with pytest.raises(ValueError, match="needs its camera"):
        weedsight.Weigher(LETTUCE).weigh(colour, depth)


def test_a_weed_of_no_known_weight_or_species_gets_the_full_rate():
    product = weedsight.Product(PRODUCT)
    assert product.dose("grass", 0.5, area_m2=0.01).microlitres == pytest.approx(2)
    for dose in product.dose("grass", None), product.dose("thistle", 0.5), product.dose(None, 0.5):
        assert (dose.l_per_ha, dose.flagged) == (4, True)
