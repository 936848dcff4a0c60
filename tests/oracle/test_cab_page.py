"""The cab page in Chromium at a phone's size, against the real program on a fake camera in a dry run.

The program and the page each have a simulated clock, so no deadline of either depends on this computer.
"""

import http.client
import http.server
import json
import os
import re
import socket
import subprocess
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from fake_machine import clock_held, fit_fake_devices
from playwright.sync_api import expect
from synthetic_photos import soil
from waiting import wait_for

from bench.label_page import PROGRAM

WIDTH, HEIGHT, ROWS_A_FRAME = 160, 120, 2
CROP = "<b>bean</b>"
MACHINE = f"""[machine]
mode = fallow
[camera]
source = v4l2
path = /dev/video0
size = {WIDTH}x{HEIGHT}
height = 400 mm
view_width = 320 mm
[tools]
kind = nozzle
x = 80, -80 mm
distance = 300 mm
width = 80 mm
flow = 20 mL/min
rate = 300 L/ha
highest_rate = 750 L/ha
"""
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
# The page's date moves only when the test says so, and its time limits, of a second or more, go by that date.
PAGE_CLOCK = """
    window.dateMs = 0;
    Date.now = () => dateMs;
    const realTimeout = setTimeout;
    window.setTimeout = (act, ms) => {
        const due = dateMs + ms, look = () => dateMs >= due ? act() : realTimeout(look, 20);
        return ms < 1000 ? realTimeout(act, ms) : look();
    };
"""
expect.set_options(timeout=60_000)


class Machine:
    """`weedsight run` over endless ground, with a line of green plants under the left tool."""

    rows_a_frame = ROWS_A_FRAME

    def __init__(self, folder, *options, text=MACHINE):
        self.folder = folder
        (folder / "machine.ini").write_text(text)
        environment = os.environ | fit_fake_devices(folder, self.rows_a_frame)
        self.lay_ground()
        command = [PROGRAM, "run", "machine.ini", "-o", "pass", "--port", "0", "--threads", "1", *options]
        with open(folder / "notes", "w") as notes:
            self.process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stderr=notes
            )
        found = wait_for(lambda: re.search(r"http://127.0.0.1:(\d+)\S*\n", (folder / "notes").read_text()))
        self.url, self.port = found[0].strip(), int(found[1])

    def plants(self, x, y):
        return np.hypot(x - 40, y % 48 - 24) < 10

    def lay_ground(self, light=1.0):
        y, x = np.mgrid[:960, :WIDTH]
        chroma = np.where(self.plants(x, y), 95, np.where(x % 2, 140, 115))
        yuyv = np.stack([255 * light * soil(0, WIDTH, 960), chroma], axis=-1)
        (self.folder / "new").write_bytes(yuyv.astype(np.uint8).tobytes())
        (self.folder / "new").replace(self.folder / "ground")

    def ask(self, path, command=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        method, body = ("GET", None) if command is None else ("POST", json.dumps(command))
        connection.request(method, path, body)
        answer = connection.getresponse()
        code, body = answer.status, json.load(answer)
        connection.close()
        return code, body

    def status(self):
        return self.ask("/api/status")[1]

    def arm(self):
        wait_for(lambda: not self.status()["not_ready"])
        with clock_held():
            assert self.ask("/api/arm", status_seen(self.status()))[1]["state"] == "armed"

    def end(self):
        self.process.terminate()
        return self.process.wait(60)


def status_seen(status):
    return {key: status[key] for key in ("time_s", "changes")}


@contextmanager
def running(folder, *options, text=MACHINE, kind=Machine):
    machine = kind(folder, *options, text=text)
    try:
        yield machine
    finally:
        assert machine.end() == 0


@pytest.fixture
def machine(tmp_path):
    with running(tmp_path) as started:
        yield started


@pytest.fixture
def page(browser):
    opened = browser.new_page(**PHONE)
    opened.add_init_script(PAGE_CLOCK)
    errors = []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert not errors


def shows(page, selector, words):
    return any(words in text for text in page.locator(selector).all_inner_texts())


def let_pass(page, ms):
    page.evaluate("ms => { dateMs += ms; }", ms)


def arm(page):
    """Two taps. The machine refuses a command that rests on an old status, so its clock waits for them."""
    expect(page.locator("#arm")).to_be_enabled()
    with clock_held():
        for _ in range(3):  # the first may be from before, and the last not yet read
            page.wait_for_event("response", lambda answer: answer.url.endswith("/api/status"))
        page.locator("#arm").tap()
        let_pass(page, 350)
        page.locator("#arm").tap()
        expect(page.locator("#state")).to_contain_text("Armed")


def test_the_driver_sees_arms_adjusts_and_stops(machine, page):
    page.goto(machine.url)
    expect(page.locator("#state")).to_have_text("Disarmed")
    expect(page.locator("#reason")).to_contain_text("Fallow. Dry run")
    for words in "Top speed: about 0.6 km/h", "Lowest speed: 0.2 km/h", "300 L/ha", "lags are typical":
        expect(page.locator("#checks")).to_contain_text(words)
    expect(page.locator("#speed")).to_have_text("0.4")
    expect(page.locator("#no-picture")).to_be_hidden()
    assert int(page.locator("#focus").get_attribute("aria-valuenow")) > 10
    tinted = """x => {
        const column = document.getElementById("picture").getContext("2d").getImageData(x, 0, 1, 120).data;
        return column.filter((red, i) => i % 4 === 0 && red > column[i + 1] + 60).length;
    }"""
    wait_for(lambda: page.evaluate(tinted, 40) > 15)
    assert page.evaluate(tinted, 120) == 0
    for button in "#arm", "#stop":
        expect(page.locator(button)).to_be_in_viewport(ratio=1)

    expect(page.locator("#arm")).to_be_enabled()
    page.evaluate("() => [1, 2].forEach(() => document.getElementById('arm').click())")  # a jolt
    expect(page.locator("#arm")).to_have_text("Tap again to arm")
    let_pass(page, 4100)
    expect(page.locator("#arm")).to_have_text("Arm")
    assert machine.status()["state"] == "disarmed"
    expect(page.locator("#tools li")).to_have_text(["2", "1"])
    arm(page)
    wait_for(lambda: page.locator("#tools li.on").all_inner_texts() == ["2"])
    assert machine.status()["tools"][0]["starts"] == 0
    expect(page.locator("#checks")).to_be_hidden()

    for button in "#more", "#more", "#more", "#less":
        page.locator(button).tap()
    expect(page.locator("#sensitivity")).to_have_text("60%")
    wait_for(lambda: machine.status()["sensitivity"] == 0.6)

    machine.lay_ground(light=0.05)
    wait_for(lambda: shows(page, "#reason, #problems", "too dark") and shows(page, "#state", "holding"))
    page.locator("#stop").tap()
    expect(page.locator("#state")).not_to_contain_text("Armed")
    assert machine.status()["state"] == "disarmed"


def test_the_crops_name_stays_text(tmp_path, page):
    with running(
        tmp_path, text=MACHINE.replace("fallow", f"in-crop\ncrop = {CROP}\ncrop_height = 10 mm")
    ) as machine:
        page.goto(machine.url)
        expect(page.locator("#reason")).to_contain_text(f"{CROP}. Dry run")


def test_a_fault_and_lost_contact_are_told_plainly(machine, page):
    page.goto(machine.url)
    arm(page)
    (machine.folder / "ground").unlink()
    expect(page.locator("#state")).to_have_text("Fault: tools off")
    expect(page.locator("#reason")).to_have_text("Camera 1 gives no frames.")
    expect(page.locator("#arm")).to_be_disabled()
    machine.lay_ground()
    expect(page.locator("#arm")).to_be_enabled()
    expect(page.locator("#arm")).to_have_text("Re-arm")
    arm(page)

    # A poor network: nothing gets through, and nothing says so.
    page.route("**/api/*", lambda _: None)
    let_pass(page, 2000)
    expect(page.locator("#state")).to_have_text("No contact")
    expect(page.locator("#reason")).to_contain_text("may still be armed")
    for stale in "#speed", "#picture", "#tools":
        expect(page.locator(stale)).to_be_hidden()
    expect(page.locator("#arm")).to_be_disabled()
    page.locator("#stop").tap()
    let_pass(page, 2000)
    expect(page.locator("#notice")).to_contain_text("NOT confirmed")
    assert machine.status()["state"] == "armed"
    page.unroute_all(behavior="ignoreErrors")
    let_pass(page, 2000)
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#state")).to_have_text("Disarmed")
    assert machine.status()["state"] == "disarmed"


def test_viewers_that_never_read_hold_up_nothing(machine):
    viewers = [socket.socket() for _ in range(8)]
    for viewer in viewers:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        viewer.connect(("127.0.0.1", machine.port))
        viewer.sendall(b"GET /api/view HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
    machine.arm()
    wait_for(lambda: machine.status()["tools"][1]["starts"] >= 3)
    assert machine.ask("/api/stop", {})[1]["state"] == "disarmed"
    assert machine.end() == 0
    for viewer in viewers:
        viewer.close()


class OtherSite(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


def test_it_takes_the_token_and_no_other_site_can_drive_it(tmp_path, page):
    token = "only-the-driver"
    with (
        running(tmp_path, "--token", token) as machine,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other,
    ):
        threading.Thread(target=other.serve_forever, daemon=True).start()
        assert machine.ask("/api/stop", {})[0] == 403
        assert page.goto(machine.url.split("?")[0]).status == 403
        page.goto(machine.url)
        expect(page.locator("#state")).to_have_text("Disarmed")

        # The browser now holds the cookie, and sends it to every port of this host.
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        before = machine.ask(f"/api/status?token={token}")[1]
        commands = {"arm": status_seen(before), "stop": {}, "sensitivity": {"sensitivity": 1}}
        page.evaluate(
            """([port, commands]) => Promise.allSettled(Object.entries(commands).map(([name, command]) =>
                fetch(`http://127.0.0.1:${port}/api/${name}`, {
                    method: "POST", mode: "no-cors", credentials: "include", body: JSON.stringify(command),
                })))""",
            [machine.port, commands],
        )
        after = machine.ask(f"/api/status?token={token}")[1]
        assert (after["changes"], after["sensitivity"]) == (before["changes"], 0.5)
        other.shutdown()
