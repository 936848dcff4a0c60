"""The labelling page in Chromium, worked with the mouse, keys and fingers, and judged by the files."""

import csv
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect
from waiting import wait_for

from bench.label_page import PROGRAM, Labeller, drag, on_screen, open_page, settle

SOIL, CROP, WEED = 0, 1, 2
LEFT, RIGHT = (80, 120), (230, 120)  # the centres of two green discs, of radius 40 and 25
ODD_NAME = '<img src=x onerror=alert(1)> é&"#%'
expect.set_options(timeout=60_000)


def write_picture(path, width=320, plants=True):
    y, x = np.mgrid[:240, :width]
    discs = (np.hypot(x - LEFT[0], y - LEFT[1]) < 40) | (np.hypot(x - RIGHT[0], y - RIGHT[1]) < 25)
    colours = np.where((discs & plants)[..., None], (70, 160, 60), (130, 105, 85))
    noise = np.random.default_rng(width).integers(-12, 12, (240, width, 1))
    Image.fromarray((colours + noise).astype(np.uint8)).save(path, format="JPEG", quality=95)


@pytest.fixture
def folder(tmp_path):
    for i, name in enumerate(["a.jpg", "b.JPG", f"z{ODD_NAME}.jpg"]):
        write_picture(tmp_path / name, 320 + i)
    return tmp_path


@pytest.fixture
def labeller(folder):
    with Labeller(folder, "--vegetation", "--threads", "1", "--minutes", "0.02") as started:
        yield started


@pytest.fixture
def page(browser, labeller):
    opened = open_page(browser, labeller.url, viewport={"width": 1280, "height": 700})
    errors = []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert not errors


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def stroke(page, *points):
    drag(page, *points)
    settle(page)


def shown(page, point):
    """The class whose colour is drawn at a point of the picture."""
    red, _, blue, alpha = page.evaluate(
        """([x, y]) => {
            const at = app.view.toScreen({x, y});
            return [...document.getElementById("mask").getContext("2d").getImageData(at.x, at.y, 1, 1).data];
        }""",
        point,
    )
    return SOIL if alpha == 0 else WEED if red > blue else CROP


def stored(folder, stem="a"):
    return np.array(Image.open(folder / "masks" / f"{stem}.png")).T


def test_flip_undo_reload_and_confirm(page, folder):
    assert (shown(page, LEFT), shown(page, RIGHT), shown(page, (5, 5))) == (CROP, CROP, SOIL)
    stroke(page, RIGHT)
    assert (shown(page, LEFT), shown(page, RIGHT)) == (CROP, WEED)
    press(page, "Control+z")
    assert shown(page, RIGHT) == CROP
    expect(page.locator("#state")).to_have_text("Proposal")
    press(page, "y")
    page.reload()
    settle(page)
    assert shown(page, RIGHT) == WEED
    assert not (folder / "masks").exists()

    # The second is the repeat of a key that is held.
    for _ in range(2):
        page.keyboard.down("Enter")
        settle(page)
    assert os.listdir(folder / "masks") == ["a.png"]
    assert (stored(folder) == WEED).sum() == pytest.approx(np.pi * 25**2, rel=0.15)
    assert (stored(folder) == CROP).sum() == pytest.approx(np.pi * 40**2, rel=0.15)
    expect(page.locator("#name")).to_have_text("b")


def test_each_tool_paints_where_it_should(page, folder):
    press(page, "c", "1")
    stroke(page, LEFT)
    press(page, "g", "2")
    stroke(page, (180, 120), (280, 120))
    press(page, "e")
    stroke(page, (80, 90), (80, 100))
    press(page, "p", "3")
    for corner in [(200, 190), (300, 190), (300, 230), (200, 230), (200, 190)]:
        stroke(page, corner)
    press(page, "b", "2")
    stroke(page, (20, 20), (120, 20))
    stroke(page, (180, 20), (220, 20))
    press(page, "p")
    stroke(page, (182, 10), (230, 10), (230, 30), (182, 30))
    page.mouse.wheel(0, -400)
    settle(page)
    assert page.evaluate("app.view.place.scale / app.view.fittingScale()") > 2
    press(page, "b")
    stroke(page, (190, 50))
    press(page, "Enter")

    mask = stored(folder)
    assert (mask[LEFT], mask[80, 95]) == (CROP, SOIL)
    assert (mask[RIGHT], mask[190, 120], mask[230, 100]) == (WEED, SOIL, SOIL)
    assert (mask == 255).sum() == pytest.approx(100 * 40, rel=0.05)
    assert (mask[70, 20], mask[70, 35]) == (WEED, SOIL)
    assert (mask[228, 12], mask[179, 20]) == (WEED, SOIL), "the polygon replaces the stroke's outline"
    assert (mask[190, 50], mask[190, 55]) == (WEED, SOIL)


def test_swapping_a_picture_and_clearing_its_specks(page, folder):
    stroke(page, RIGHT)
    press(page, "k", "Escape")
    page.evaluate(
        """() => app.edit(sheet => {
            for (const [x, y] of [[20, 20], [80, 120], [300, 20]]) sheet.mask.fill(y, x, x + 2, 2);
            sheet.mask.fill(20, 22, 23, 1);
            sheet.addPlant(app.species.newPlant({left: 300, top: 20, right: 302, bottom: 21}, "weed"));
        })"""
    )
    press(page, "Shift+X", "Shift+F", "Enter")
    mask = stored(folder)
    assert (mask[LEFT], mask[RIGHT]) == (WEED, CROP), "the speck on a leaf has joined it"
    assert not mask[:30, :30].any()
    assert mask[300, 20] == CROP, "a speck with a box stays"
    coco = json.loads((folder / "annotations.json").read_text())
    roles = {each["id"]: each["supercategory"] for each in coco["categories"]}
    by_x = sorted(coco["annotations"], key=lambda each: each["bbox"][0])
    assert [roles[each["category_id"]] for each in by_x] == ["weed", "crop", "crop"]


def test_plants_weights_and_odd_names(page, folder):
    press(page, "d", "d")
    expect(page.locator("#name")).to_have_text(f"z{ODD_NAME}")
    stroke(page, RIGHT)
    press(page, "s")
    stroke(page, RIGHT)
    press(page, "i")
    page.keyboard.insert_text("=<b>dock</b>")
    press(page, "Enter", "t", "0", "7", "Enter", "r")
    stroke(page, (40, 80), (120, 160))
    press(page, "t", "9", "Tab", "3", ",", "5", "Enter", "Enter")
    balance = {"name": "scale.csv", "mimeType": "text/csv", "buffer": b"Tag;Grams\r\n7;12,25\r\n8;1\r\n"}
    page.set_input_files("#balance", balance)
    expect(page.locator("#toast")).to_have_text("1 plant got a weight. On no plant yet: 8.")
    press(page, "a")
    expect(page.locator("#plants button")).to_have_text(["=<b>dock</b> · #07 · 12.25 g", "crop · #9 · 3.5 g"])

    coco = json.loads((folder / "annotations.json").read_text())
    roles = {each["id"]: each["supercategory"] for each in coco["categories"]}
    dock, crop = coco["annotations"]
    assert coco["images"][0]["file_name"] == f"z{ODD_NAME}.jpg"
    assert (roles[dock["category_id"]], roles[crop["category_id"]]) == ("weed", "crop")
    assert dock["bbox"] == pytest.approx([205, 95, 50, 50], abs=4)
    assert dock["keypoints"][:2] == pytest.approx(RIGHT, abs=1)
    assert crop["bbox"] == pytest.approx([40, 80, 80, 80], abs=1)
    rows = list(csv.DictReader((folder / "weights.csv").read_text("utf-8-sig").splitlines()))
    assert {int(row["annotation"]): float(row["grams"]) for row in rows} == {
        dock["id"]: 12.25,
        crop["id"]: 3.5,
    }
    assert not rows[0]["species"].startswith("=")

    for answer, grams in (("dismiss", "12.25 g"), ("accept", "13 g")):
        page.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        page.set_input_files("#balance", {**balance, "buffer": b"tag,grams\n7,13\n"})
        expect(page.locator("#toast")).to_contain_text(
            "1 plant got" if answer == "accept" else "their own: 07"
        )
        expect(page.locator("#plants button").first).to_contain_text(grams)


def test_a_box_and_its_pixels_keep_one_role(page):
    press(page, "k", "n", "n")
    page.select_option("#role", "weed")
    settle(page)
    assert (shown(page, LEFT), shown(page, RIGHT)) == (CROP, WEED)
    press(page, "x")
    stroke(page, LEFT)
    expect(page.locator("#plants button")).to_have_text(["weed"])


def test_a_photo_that_exif_turns_is_labelled_upright(browser, tmp_path):
    write_picture(tmp_path / "a.jpg")
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(tmp_path / "a.jpg").rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif, quality=95)
    with Labeller(tmp_path, "--vegetation") as labeller:
        page = open_page(browser, labeller.url)
        stroke(page, RIGHT)
        press(page, "k", "Enter")
        page.close()
    assert (stored(tmp_path).shape, stored(tmp_path)[LEFT], stored(tmp_path)[RIGHT]) == (
        (320, 240),
        CROP,
        WEED,
    )
    subprocess.run([PROGRAM, "dataset", "check", tmp_path, "-o", tmp_path / "report"], check=True)


def test_every_module_is_asked_for_at_once():
    web = Path(__file__).parents[2] / "web"
    named = re.findall(r'"/((?:label|shared)/\w+\.js)"', (web / "label" / "index.html").read_text())
    assert {web / name for name in named} == {*web.glob("label/*.js"), *web.glob("shared/*.js")}


def test_two_tabs_do_not_overwrite_each_other(browser, page, labeller, folder):
    other = open_page(browser, labeller.url)
    stroke(other, LEFT)
    drag(page, RIGHT)
    page.get_by_text("Load those labels").click()
    expect(page.locator("#state")).to_have_text("Draft")
    settle(page)
    assert (shown(page, LEFT), shown(page, RIGHT)) == (WEED, CROP)

    stroke(other, LEFT)
    drag(page, RIGHT)
    page.get_by_text("Overwrite them with mine").click()
    settle(page)
    press(page, "Enter")
    assert (stored(folder)[LEFT], stored(folder)[RIGHT]) == (WEED, WEED)
    other.close()


def test_a_kill_in_the_middle_of_a_save_loses_nothing(page, labeller, folder):
    press(page, "Enter", "a")
    before = (folder / "masks" / "a.png").read_bytes()
    stroke(page, RIGHT)
    press(page, "k")
    # Pipes in place of the mask's temporary file stop the save there, after annotations.json is written.
    for serial in range(20):
        os.mkfifo(folder / "masks" / f".weedsight-{os.uname().nodename}-{labeller.process.pid}-{serial}.tmp")
    page.keyboard.press("Enter")
    wait_for((folder / "annotations.json").exists)
    labeller.kill()
    expect(page.locator("#saving")).to_have_text("Not saved")
    assert (folder / "masks" / "a.png").read_bytes() == before
    assert len(json.loads((folder / "labelling" / "drafts" / "a.json").read_text())["plants"]) == 2

    with Labeller(folder, "--vegetation", port=labeller.port):
        settle(page)
    assert stored(folder)[RIGHT] == WEED
    assert len(json.loads((folder / "annotations.json").read_text())["annotations"]) == 2

    drag(page, LEFT)
    expect(page.locator("#saving")).to_have_text("Not saved")
    drag(page, RIGHT)
    with Labeller(folder, "--vegetation", port=labeller.port):
        settle(page)
        page.reload()
        settle(page)
        assert (shown(page, LEFT), shown(page, RIGHT)) == (WEED, WEED)


def test_an_edit_outlasts_a_proxys_error_page(page, folder):
    page.route("**/api/*", lambda route: route.fulfill(status=502, content_type="text/html", body="<h1>"))
    drag(page, RIGHT)
    expect(page.locator("#saving")).to_have_text("Not saved")
    page.unroute_all()
    expect(page.locator("#saving")).to_have_text("Saved")
    assert (folder / "labelling" / "drafts" / "a.json").exists()


def test_fine_tuning_and_train_take_only_what_is_confirmed(page, folder, tmp_path_factory):
    stroke(page, RIGHT)
    press(page, "Enter")
    stroke(page, LEFT)
    press(page, "d")
    expect(page.get_by_role("button", name="Model")).to_be_disabled()
    page.evaluate("() => { window.looked = app.sheet; }")
    page.get_by_text("Fine-tune on 1 picture").click()
    expect(page.locator("#tuned")).to_be_visible()
    expect(page.locator("#toast")).to_contain_text("Fine-tuned")
    expect(page.get_by_role("button", name="Model")).to_be_enabled()
    settle(page)
    assert page.evaluate("app.sheet === window.looked"), "no mask changes under a finger that is on Enter"

    model = tmp_path_factory.mktemp("trained") / "model.onnx"
    options = ["--from", folder / "labelling" / "model.onnx", "--float", "--steps", "1", "--batch", "2"]
    command = [PROGRAM, "train", "segment", folder, *options, "--threads", "1", "--json", "-o", model]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["train_images"] == 1


def test_the_least_sure_picture_comes_first_with_its_prediction(browser, tmp_path):
    subprocess.run([PROGRAM, "generate", "--train", "1", "--val", "0", "-o", tmp_path / "set"], check=True)
    photos = tmp_path / "photos"
    photos.mkdir()
    field = next((tmp_path / "set" / "train" / "images").iterdir())
    field = field.rename(photos / f"field{field.suffix}")
    write_picture(photos / "bare.jpg", plants=False)
    (photos / "cut.jpg").write_bytes((photos / "bare.jpg").read_bytes()[:2000])
    subprocess.run([PROGRAM, "segment", field, "--most-likely", "-o", tmp_path / "out"], check=True)
    with Labeller(photos) as labeller:
        page = open_page(browser, labeller.url)
        page.wait_for_function("() => app.status.ranked === 3")
        page.goto("about:blank")
        page.goto(labeller.url)
        settle(page)
        expect(page.locator("#name")).to_have_text("field")
        press(page, "Enter", "d")
        expect(page.locator("#failure")).to_contain_text("cut.jpg")
        page.close()
    # The proposal is an average of mirrored views, so a view that is put back wrongly would blur it away.
    proposed, predicted = stored(photos, "field"), stored(tmp_path / "out", "field")
    assert (proposed == predicted)[(proposed > 0) | (predicted > 0)].mean() > 0.8


def test_fingers_flip_and_pinch_on_a_tablet(browser, labeller):
    page = open_page(browser, labeller.url, viewport={"width": 820, "height": 1180}, has_touch=True)
    page.touchscreen.tap(*on_screen(page, *RIGHT))
    page.get_by_role("button", name="Brush", exact=True).tap()
    touches = page.context.new_cdp_session(page)
    for kind, reach in [("touchStart", 50), ("touchMove", 75), ("touchMove", 100), ("touchEnd", 0)]:
        points = [{"x": 400 + side * reach, "y": 400} for side in (-1, 1) if reach]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    settle(page)
    assert page.evaluate("app.view.place.scale / app.view.fittingScale()") == pytest.approx(2, rel=0.05)
    assert shown(page, RIGHT) == WEED
    assert page.evaluate("app.sheet.history.length") == 2, "the pinch paints nothing"
    assert page.evaluate("document.documentElement.scrollWidth") == 820
    page.close()


def test_another_sites_page_is_ignored(browser, labeller, folder):
    sheet = {"version": 1, "rows": ["w320"] * 240, "plants": []}
    address = f"{labeller.url}api/sheet?name=a"
    page = browser.new_page()
    revision = page.request.get(address).json()["revision"]
    body = json.dumps(
        {"root": str(folder.resolve()), "kind": "confirm", "revision": revision, "sheet": sheet}
    )
    elsewhere = f"http://localhost:{labeller.port}/elsewhere"
    page.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body="<p>Another site"))
    page.goto(elsewhere)
    send = "([address, body]) => fetch(address, {method: 'POST', mode: 'no-cors', body}).catch(() => {})"
    page.evaluate(send, [address, body])
    assert not (folder / "masks").exists()
    page.goto(labeller.url)
    page.evaluate(send, [address, body])
    assert (stored(folder) == WEED).all()
    page.close()
