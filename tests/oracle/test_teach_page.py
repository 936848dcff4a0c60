"""The teaching page in Chromium at a phone's size: from `teach`, and from a running machine's cab page."""

import csv
import json
import signal
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from test_cab_page import MACHINE, PAGE_CLOCK, Machine, running
from waiting import wait_for

from bench.label_page import PROGRAM, Served
from bench.teach_page import LEAPING_DATE, PHONE, await_stage, question, tap, true_answer

CROP = "<b>leek</b>"
TOKEN = "leeks-and-docks"
expect.set_options(timeout=60_000)


@pytest.fixture
def page(browser):
    opened = browser.new_page(**PHONE)
    opened.add_init_script(PAGE_CLOCK + LEAPING_DATE)
    errors = []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert not errors


def weedsight(folder, *words):
    return json.loads(subprocess.check_output([PROGRAM, *words, "--json", "--threads", "1"], cwd=folder))


def labels(path):
    with open(path) as table:
        return [row["label"] for row in csv.DictReader(table)]


def drawn(page, canvas):
    return page.evaluate("id => document.getElementById(id).toDataURL()", canvas)


def test_a_lesson_outlasts_a_kill_and_the_last_look_mends_the_model(page, tmp_path):
    weedsight(tmp_path, "generate", "--train", "2", "--val", "0", "--size", "320x240", "-o", ".")
    masks, taps = tmp_path / "train/masks", tmp_path / "leek-taps.csv"
    words = "teach", "train/images", "--crop", CROP, "-o", "leek.onnx", "--steps", "8", "--threads", "1"
    with Served(*words, "--token", TOKEN, cwd=tmp_path) as served:
        assert page.goto(served.url.partition("?")[0]).status == 403
        page.goto(served.url)
        await_stage(page, "asking")
        expect(page.locator("#title")).to_have_text(f"Is this {CROP}?")
        expect(page.locator("#train")).to_be_disabled()
        for part in "#close-up", "#whole", "#crop", "#weed", "#soil", "#skip", "#undo":
            expect(page.locator(part)).to_be_in_viewport(ratio=1)

        first = drawn(page, "close-up")
        tap(page, "#soil")
        assert labels(taps) == ["soil"]
        assert drawn(page, "close-up") != first
        page.evaluate("leapMs = 0")
        page.locator("#weed").tap()  # the second half of a jolt
        page.evaluate("leapMs = 500")
        tap(page, "#undo")
        assert labels(taps) == []
        assert drawn(page, "close-up") == first

        asked = question(page)
        chosen = tap(page, "#whole", position={"x": 5, "y": 80})["plants"][0]
        assert chosen["picture"] == asked["picture"]
        assert chosen["point"][0] < 0.3
        assert tap(page, "#skip")["plants"][0]["plant"] != chosen["plant"]
        for _ in range(10):
            lesson = tap(page, "#" + true_answer(masks, question(page)))
        served.kill()
        page.locator("#weed").tap()
        expect(page.locator("#problem")).to_contain_text("does not answer")

    with Served(*words, "--token", TOKEN, cwd=tmp_path, port=served.port) as served:
        expect(page.locator("#problem")).to_be_hidden()
        await_stage(page, "asking")
        assert len(labels(taps)) == 11
        expect(page.locator("#notes")).to_contain_text("earlier answers in ./leek-taps.csv")
        expect(page.locator("#subtitle")).to_have_text(
            f"{lesson['crops'] + lesson['weeds']} of about 30 answers"
        )
        tap(page, "#train")
        await_stage(page, "last_look")
        suspect = tap(page, "#suspects button >> nth=0")["plants"][0]
        assert labels(taps)[-1] == "crop"
        expect(page.locator("#finish")).to_have_text("Mend the model")
        tap(page, "#finish")
        await_stage(page, "last_look")
        assert not (tmp_path / "leek.onnx").exists()
        tap(page, "#finish")
        await_stage(page, "done")
        expect(page.locator("#words")).to_contain_text("crop plant")
        assert served.process.wait(60) == 0
        served.kill()

    weedsight(tmp_path, "segment", "train/images", "-m", "leek.onnx", "--crop", CROP, "-o", "out")
    mask = np.array(Image.open(next((tmp_path / "out/masks").glob(suspect["name"].split(".")[0] + ".*"))))
    assert mask[int(240 * suspect["point"][1]), int(320 * suspect["point"][0])] != 2


class UntaughtMachine(Machine):
    """In a crop of large green discs under the left tool, with small ones for weeds under the right."""

    text = MACHINE.replace(
        "mode = fallow", "mode = in-crop\ncrop = bean\ncrop_height = 10 mm\nweed_threshold = 0.6"
    )
    rows_a_frame = 12

    def plants(self, x, y):
        return super().plants(x, y) | (np.hypot(x - 120, y % 60 - 30) < 7)


def begin_lesson(page, button):
    page.locator(button).tap()
    await_stage(page, "asking")
    expect(page.locator("#machine")).to_contain_text("The tools are off")


def test_the_cab_leads_from_an_unfamiliar_field_to_a_new_model(page, tmp_path):
    with running(
        tmp_path,
        "--token",
        TOKEN,
        "--arm",
        "--teach-steps",
        "4",
        text=UntaughtMachine.text,
        kind=UntaughtMachine,
    ) as machine:
        page.goto(machine.url)
        expect(page.locator("#reason")).to_contain_text("does not know this field")
        expect(page.locator("#teaching-advice")).to_contain_text("Press Stop to teach it")
        expect(page.locator("#teach")).to_be_disabled()
        assert machine.ask(f"/api/teach?token={TOKEN}", {}) == (400, {"error": "stop the machine first"})
        page.locator("#stop").tap()
        begin_lesson(page, "#teach")
        assert machine.ask(f"/api/arm?token={TOKEN}", {})[0] != 200
        machine.process.send_signal(signal.SIGUSR1)
        for _ in range(6):
            tap(page, "#crop" if question(page)["point"][0] < 0.5 else "#weed")

        page.locator("#cab").tap()
        expect(page.locator("#teaching-advice")).to_contain_text("The old model is still in use")
        expect(page.locator("#state")).to_have_text("Disarmed")
        begin_lesson(page, "#teach-on")
        expect(page.locator("#subtitle")).to_have_text("6 of about 30 answers")
        for button, stage in ("#train", "last_look"), ("#finish", "done"):
            tap(page, button)
            await_stage(page, stage)
        assert (tmp_path / "machine.ini").read_text() == UntaughtMachine.text
        page.locator("#accept").tap()
        expect(page.locator("#teaching-advice")).to_contain_text("The new model is in use")
        expect(page.locator("#teach-on")).to_be_hidden()
        wait_for(lambda: machine.ask(f"/api/status?token={TOKEN}")[1]["pass"]["distance_m"] > 1)
        status = machine.ask(f"/api/status?token={TOKEN}")[1]
        assert status["state"] == "disarmed"
        assert "unfamiliar" not in [hold["name"] for hold in status["holds"]]

    lines = (tmp_path / "machine.ini").read_text().splitlines()
    assert "model = lessons/bean-1/model1.onnx" in lines
    assert "# weed_threshold = 0.6" in lines
    assert (tmp_path / "machine.ini.1").read_text() == UntaughtMachine.text
    assert (tmp_path / "pass/after-lesson-2/log.jsonl").exists()
