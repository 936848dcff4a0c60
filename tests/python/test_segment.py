import gc
import io
import multiprocessing
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from inputs import assert_as_in_table, pixels, program, rows
from PIL import Image

import weedsight

STORED = Path(__file__).parents[1] / "stored/files"
MODEL = weedsight.load()


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, []),
        ({"crop": "soy", "mm_per_pixel": 1.5}, ["--crop", "soy", "--mm-per-pixel", 1.5]),
        ({"threshold": 0.6}, ["--threshold", 0.6]),
        ({"most_likely": True}, ["--most-likely"]),
    ],
)
def test_a_file_gives_what_the_program_writes(photo, settings, options):
    totals = program("segment", photo, "-o", "out", "--probabilities", *options)
    found = MODEL.segment(photo, **settings)
    assert found.mask.dtype == np.uint8
    assert np.array_equal(found.mask, pixels(f"out/masks/{photo.stem}.png"))
    assert np.array_equal(found.probabilities, np.load(f"out/probabilities/{photo.stem}.npy"))
    assert found.cover.weed == pytest.approx(totals["weed_percent"])
    table = rows("out/plants.csv")
    assert set(found.plants[0]) == set(table[0]) - {"frame"} == set(weedsight.Plant.__annotations__)
    assert_as_in_table(found.plants, table, found.plants[0])


@pytest.mark.filterwarnings("ignore::weedsight.PictureWarning")
def test_an_ensemble_keeps_all_its_members(photo):
    program("segment", photo, "-m", STORED / "ensemble", "-o", "out", "--probabilities")
    found = weedsight.load(STORED / "ensemble").segment(photo)
    assert np.array_equal(found.probabilities, np.load(f"out/probabilities/{photo.stem}.npy"))


def test_every_layout_of_a_picture_gives_the_same_mask(photo):
    rgb = pixels(photo)
    Image.fromarray(rgb).save("same.png")
    expected = MODEL.segment("same.png").mask
    assert {weedsight.SOIL, weedsight.CROP, weedsight.WEED} <= set(np.unique(expected))
    bgr = rgb[..., ::-1].copy()
    layouts = [
        rgb,
        bgr[..., ::-1],
        np.asfortranarray(rgb),
        rgb[::-1, ::-1].copy()[::-1, ::-1],
        np.pad(rgb, ((3, 1), (2, 5), (0, 1)))[3:-1, 2:-5, :3],
        np.repeat(rgb, 2, axis=1)[:, ::2],
        np.frombuffer(rgb.tobytes(), np.uint8).reshape(rgb.shape),
        Image.fromarray(rgb),
        Image.fromarray(rgb).convert("RGBA"),
    ]
    for layout in layouts:
        assert np.array_equal(MODEL.segment(layout).mask, expected)
    for layout in bgr, rgb[..., ::-1]:
        assert np.array_equal(MODEL.segment(layout, bgr=True).mask, expected)


def test_a_pil_image_is_turned_upright_as_its_file_is(photo):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels(photo)).save("turned.jpg", exif=exif, quality=95)
    with Image.open("turned.jpg") as image:
        mask = MODEL.segment(image).mask
    assert mask.shape == (320, 240)
    assert np.mean(mask == MODEL.segment("turned.jpg").mask) > 0.99


@pytest.mark.parametrize(
    ("picture", "kind", "words"),
    [
        (np.zeros((8, 8, 3), np.float32), TypeError, "holds float32"),
        (np.zeros((8, 8, 3), np.int8), TypeError, "holds int8"),
        (np.zeros((8, 8), np.uint8), ValueError, r"shape \(8, 8\)"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, r"shape \(3, 8, 8\)"),
        (np.zeros((8, 8, 4), np.uint8), ValueError, r"shape \(8, 8, 4\)"),
        (np.zeros((1, 8, 8, 3), np.uint8), ValueError, r"shape \(1, 8, 8, 3\)"),
        (np.zeros((0, 8, 3), np.uint8), weedsight.Error, "8x0"),
        (Image.new("I;16", (8, 8)), TypeError, "mode I;16"),
        ([[[0, 0, 0]]], TypeError, "not a list"),
        (None, TypeError, "not a NoneType"),
        ("missing.jpg", OSError, "missing.jpg"),
        ("photo.jpg\0.png", ValueError, "null character"),
    ],
)
def test_what_is_no_picture_is_refused(picture, kind, words):
    with pytest.raises(kind, match=words):
        MODEL.segment(picture)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"crop": "tulip"}, "its crops are: .*soy"),
        ({"threshold": 0}, "above 0"),
        ({"threshold": -1}, "above 0"),
        ({"threshold": 2}, "up to 1"),
        ({"threshold": 0.5, "most_likely": True}, "not both"),
        ({"mm_per_pixel": float("inf")}, "mm per pixel"),
        ({"bgr": True}, "for an array"),
    ],
)
def test_wrong_settings_are_refused(photo, settings, words):
    with pytest.raises(weedsight.ArgumentError, match=words):
        MODEL.segment(photo, **settings)


def test_failures_carry_the_librarys_message(photo):
    with pytest.raises(weedsight.FormatError, match=photo.name):
        weedsight.load(photo)
    with pytest.raises(weedsight.UnsupportedError, match="the model is for 'weedsight segment'"):
        MODEL.detect(photo)


def test_doubtful_results_come_with_a_warning(photo):
    with pytest.warns(weedsight.PictureWarning, match="not like the fields"):
        assert MODEL.segment(pixels(photo), bgr=True, crop="soy").unfamiliar
    with pytest.warns(weedsight.PictureWarning) as caught:
        MODEL.segment(np.kron(pixels(photo), np.ones((6, 6, 1), np.uint8)))
    assert any("shrunk" in str(warning.message) and warning.filename == __file__ for warning in caught)


def test_a_result_outlives_its_array_its_model_and_later_calls(photo):
    array, model = pixels(photo), weedsight.load()
    expected, found = MODEL.segment(array.copy()), model.segment(array)
    array[:] = array[::-1].copy()
    assert not np.array_equal(model.segment(array).mask, expected.mask)
    del model
    gc.collect()
    for kept in found, pickle.loads(pickle.dumps(found)):
        assert np.array_equal(kept.mask, expected.mask)
        assert np.array_equal(kept.overlay(), expected.overlay())
        assert kept.plants == expected.plants


def test_a_model_does_not_need_its_file_again(photo):
    model = weedsight.load(shutil.copy(weedsight.MODELS / "field.onnx", "copy.onnx"))
    Path("copy.onnx").unlink()
    assert np.array_equal(model.segment(photo, crop="soy").mask, MODEL.segment(photo, crop="soy").mask)


def test_the_overlay_tints_the_plants_and_shows_in_a_notebook(photo):
    rgb = pixels(photo)
    found = MODEL.segment(rgb)
    overlay = found.overlay()
    assert np.array_equal((overlay != rgb).any(axis=2), found.mask != weedsight.SOIL)
    assert np.array_equal(pixels(io.BytesIO(found._repr_png_())), overlay)
    found.save_overlay("overlay.png")
    assert np.array_equal(pixels("overlay.png"), overlay)
    wide = MODEL.segment(np.tile(rgb, (1, 4, 1)))
    assert pixels(io.BytesIO(wide._repr_png_())).shape == (192, 1024, 3)


def test_an_overlay_never_replaces_its_picture_or_shows_another(photo):
    found = MODEL.segment(shutil.copy(photo, "photo.jpg"))
    with pytest.raises(ValueError, match="the picture itself"):
        found.save_overlay("./photo.jpg")
    Image.new("RGB", (320, 240)).save("photo.jpg")
    with pytest.raises(OSError, match="has changed"):
        found.overlay()


def test_threads_and_processes_share_a_model(data):
    pictures = [pixels(path) for path in data.glob("val/images/*")] * 6
    model = weedsight.load(threads=2)
    expected = [model.segment(picture).plants for picture in pictures[:2]] * 6
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert [found.plants for found in pool.map(model.segment, pictures[:2])] == expected[:2]
    with ThreadPoolExecutor(4) as pool:
        assert [found.plants for found in pool.map(model.segment, pictures)] == expected


@pytest.mark.filterwarnings("ignore::weedsight.PictureWarning")
def test_a_detector_gives_what_the_program_writes(photo):
    path = weedsight.MODELS / "soy-detector.onnx"
    program("detect", photo, "-m", path, "--min-score", 0.05, "-o", "out")
    found = pickle.loads(pickle.dumps(weedsight.load(path).detect(photo, min_score=0.05)))
    assert_as_in_table(found.plants, rows("out/plants.csv"), found.plants[0])
    assert np.allclose(found.boxes[:, :2], [(plant.left, plant.top) for plant in found.plants], atol=0.5)
    assert list(found.scores) == sorted(found.scores, reverse=True)
    written = pixels(f"out/overlays/{photo.stem}.jpg").astype(int)
    assert abs(found.overlay() - written).mean() < abs(pixels(photo) - written).mean() / 2
    nothing = weedsight.load(path).detect(photo, min_score=1)
    assert (nothing.plants, nothing.boxes.shape, nothing.overlay().shape) == ([], (0, 4), (240, 320, 3))
