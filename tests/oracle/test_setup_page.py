"""From no machine file to a dry pass, in Chromium at a phone's size, on a fake camera and GPIO chip."""

import http.client
import os
import re
import struct
import subprocess
from contextlib import contextmanager, suppress

import pytest
from fake_machine import clock_held, fit_fake_devices
from playwright.sync_api import expect
from test_cab_page import ROWS_A_FRAME, Machine, arm, page  # noqa: F401 (a fixture)
from waiting import wait_for

from bench.program import PROGRAM, ROOT

RELAYS = [27, 22, 23, 24]  # the lines of OWL's pins
MEASURES = {"height": "40 cm", "view_width": "320", "spacing": "80", "distance": "12 in", "flow": "30"}


class Service(Machine):
    """The command of the package's service, on a free port of loopback."""

    def __init__(self, folder):
        self.folder = folder
        environment = os.environ | fit_fake_devices(folder, ROWS_A_FRAME)
        self.lay_ground()
        unit = (ROOT / "packaging/weedsight.service").read_text()
        words = re.search(r"(?m)^ExecStart=.* weedsight (.*)", unit)[1]
        words, changes = re.subn(r"--listen \S+", "--listen 127.0.0.1 --port 0 --threads 1", words)
        assert changes == 1
        with open(folder / "notes", "w") as notes:
            self.process = subprocess.Popen(
                [PROGRAM, *words.split()], cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=notes
            )

    def await_page(self):
        found = wait_for(
            lambda: re.search(r"http://127.0.0.1:(\d+)\S*\n", (self.folder / "notes").read_text())
        )
        self.url, self.port = found[0].strip(), int(found[1])
        self.token = (self.folder / "token").read_text().strip()

    def ask(self, path, command=None):
        return super().ask(f"{path}?token={self.token}", command)

    def edges(self):
        """Of each relay, from the fake_kernel's `lines` of chip 4."""
        kernel = (self.folder / "kernel").read_bytes()
        return [struct.unpack_from("i", kernel, 8 + 24 * (4 * 54 + line) + 4)[0] for line in RELAYS]


@pytest.fixture
def service(tmp_path):
    started = Service(tmp_path)
    try:
        started.await_page()
        yield started
    finally:
        assert started.end() == 0


@contextmanager
def in_time(page):  # noqa: F811
    """The machine refuses a command that rests on an old state, so its clock waits."""
    with clock_held():
        for _ in range(3):
            page.wait_for_event("response", lambda answer: answer.url.endswith("/state"))
        yield


def arm_nozzles(service, page):  # noqa: F811
    """The guard needs the clock in order to start. The command is admitted once it has written the draft."""
    draft = service.folder / "machine.ini.draft"
    draft.unlink(missing_ok=True)
    with in_time(page):
        page.locator("#arm").tap()
        wait_for(draft.exists)
    expect(page.locator("#nozzles button")).to_have_text(["1", "2", "3", "4"])


def tap_first_nozzle(page):  # noqa: F811
    with in_time(page):
        page.locator("#nozzles button").first.tap()
        expect(page.locator("#nozzles .tried")).to_have_text("1")


def fill_in(page):  # noqa: F811
    page.locator("[name=layout]").select_option("owl")
    page.locator("[name=yaw]").select_option("")
    for name, value in MEASURES.items():
        page.locator(f"[name={name}]").fill(value)


def test_from_no_file_to_a_dry_pass_and_back(service, page):  # noqa: F811
    file = service.folder / "machine.ini"
    assert (service.folder / "token").stat().st_mode & 0o777 == 0o600
    assert page.goto(service.url.split("?")[0]).status == 403
    page.goto(service.url)
    expect(page.locator("[name=camera] option")).to_have_text(["USB camera 0"])
    expect(page.locator("#no-picture")).to_be_hidden()
    expect(page.locator("#picture")).to_have_attribute("width", "160")
    expect(page.locator("#picture")).to_have_class("turned")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.locator("#save").tap()
    expect(page.locator("[name=height]")).to_be_focused()

    fill_in(page)
    page.locator("[name=spacing]").fill("2 m")
    page.locator("#save").tap()
    expect(page.locator("#notice")).to_contain_text(re.compile("^No camera sees the ground"))
    page.locator("[name=spacing]").fill(MEASURES["spacing"])
    page.locator("[name=rate]").fill("550")
    assert not file.exists()

    # The bar is wired from right to left.
    arm_nozzles(service, page)
    assert service.edges() == [0, 0, 0, 0]
    tap_first_nozzle(page)
    wait_for(lambda: service.edges() == [2, 0, 0, 0])
    page.locator("#reverse").tap()
    expect(page.locator("#notice")).to_contain_text("reversed")
    arm_nozzles(service, page)
    tap_first_nozzle(page)
    wait_for(lambda: service.edges() == [2, 0, 0, 2])

    page.locator("#save").tap()
    expect(page.locator("#state")).to_have_text("Disarmed")
    expect(page.locator("#reason")).to_contain_text("Dry run")
    expect(page.locator("#checks")).to_contain_text("Rate: 550 L/ha")
    for line in "height = 40 cm", "width = 80 mm", "pins = pin 18, pin 16, pin 15, pin 13", "size = 160x120":
        assert f"\n{line}" in file.read_text()
    arm(page)
    wait_for(lambda: sum(tool["starts"] for tool in service.status()["tools"]) >= 3)
    assert service.edges() == [2, 0, 0, 2]
    assert service.ask("/api/setup", {})[0] == 400

    # What the page does not ask for stays, and even this line does not arm the machine after set-up.
    first = file.read_text().replace("start_armed = no", "start_armed = yes")
    file.write_text(first)
    page.locator("#stop").tap()
    page.locator("#setup").tap()
    expect(page.locator("[name=height]")).to_have_value("40 cm")
    page.locator("[name=outputs]").select_option("gpio")
    page.locator("#save").tap()
    expect(page.locator("#speed")).to_have_text("0.4")
    assert (service.status()["state"], service.status()["dry_run"]) == ("disarmed", False)
    assert file.read_text().split() == first.replace("outputs = dry-run", "outputs = gpio").split()
    assert (service.folder / "machine.ini.1").read_text() == first
    assert not (service.folder / "machine.ini.draft").exists()
    assert '"event":"pulse"' in (service.folder / "runs/run-1/log.jsonl").read_text()


def test_no_tool_fires_unarmed_late_or_after_a_stop(service):
    form = {"layout": "owl", "camera": "/dev/video0", "width": "80", **MEASURES}

    def command(name, **values):
        with clock_held():
            seen = service.ask("/api/setup/state")[1]
            return service.ask(f"/api/setup/{name}", seen | form | values)[1].get("error", "")

    assert "arm the tools first" in command("fire", tool=1)
    assert "no such camera" in command("arm", camera="notes")
    assert "one short line" in command("save", crop="bean\nmodel = notes")
    assert "bean" in command("save", mode="in-crop", crop="kale", crop_height="10", count="1", pins="pin 13")
    assert not command("stop")
    assert "stopped meanwhile" in command("arm", stops=0)
    for name in "arm", "fire":
        assert "too long" in command(name, tool=1, time_s=0)
    assert service.edges() == [0, 0, 0, 0]


def test_a_machine_that_cannot_start_says_why_and_is_tried_again(service):
    file, notes = service.folder / "machine.ini", service.folder / "notes"
    good = (ROOT / "examples/relay-board.ini").read_text().replace("640x480", "160x120")
    file.write_text(good.replace("video0", "video7"))
    with clock_held():
        with suppress(OSError, http.client.HTTPException):  # the server may end before its answer is out
            service.ask("/api/setup/leave", {})
        wait_for(lambda: notes.read_text().count("set-up page is at") == 2)
        assert "/dev/video7" in service.ask("/api/setup/state")[1]["problem"]
    file.write_text(good)
    wait_for(lambda: "cab page is at" in notes.read_text())
    assert service.status()["state"] == "disarmed"
