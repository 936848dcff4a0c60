"""The cab page in Chromium at a phone's size, against the real program on synthetic film in a dry run."""

import http.client
import http.server
import itertools
import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from playwright.sync_api import expect
from synthetic_photos import soil
from waiting import wait_for

from bench.label_page import PROGRAM

WIDTH, HEIGHT, ROWS_A_FRAME = 320, 240, 8
CROP = "<b>bean</b>"
MACHINE = f"""[machine]
mode = fallow
crop = {CROP}
[camera]
source = video
path = film
size = {WIDTH}x{HEIGHT}
rate = 20 fps
height = 400 mm
view_width = 400 mm
[tools]
kind = nozzle
x = 100, -100 mm
distance = 300 mm
width = 80 mm
"""
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
expect.set_options(timeout=60_000)


class Machine:
    """`weedsight run` on a pipe of endless ground, with a line of green plants under the left tool."""

    def __init__(self, folder, *options):
        self.folder, self.light, self.filming, self.ended = folder, 1.0, True, False
        (folder / "machine.ini").write_text(MACHINE)
        os.mkfifo(folder / "film")
        threading.Thread(target=self.film, daemon=True).start()
        command = [PROGRAM, "run", "machine.ini", "-o", "pass", "--port", "0", "--threads", "1", *options]
        with open(folder / "notes", "w") as notes:
            self.process = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stderr=notes)
        found = wait_for(lambda: re.search(r"http://127.0.0.1:(\d+)\S*\n", (folder / "notes").read_text()))
        self.url, self.port = found[0].strip(), int(found[1])

    def film(self):
        y, x = np.mgrid[:960, :WIDTH]
        plants = np.hypot(x - 80, y % 96 - 48) < 20
        planes = np.stack([255 * soil(0, WIDTH, 960), np.where(plants, 95, 115), np.where(plants, 95, 140)])
        frames = (
            planes.take(range(row, row + HEIGHT), 1, mode="wrap") for row in itertools.count(0, -ROWS_A_FRAME)
        )
        while not self.ended:
            with suppress(BrokenPipeError), open(self.folder / "film", "wb") as pipe:
                pipe.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F20:1 C444\n".encode())
                while not self.ended:
                    time.sleep(0.05)
                    if self.filming:
                        frame = next(frames)
                        frame[0] *= self.light
                        pipe.write(b"FRAME\n" + frame.astype(np.uint8).tobytes())
                        pipe.flush()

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

    def armed_status(self):
        """A busy computer can starve the camera, which is rightly a fault. So this arms it again."""
        status = self.status()
        if status["state"] != "armed":
            self.ask("/api/arm", status_seen(status))
        return status

    def end(self):
        self.ended = True
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        return self.process.wait(60)


def status_seen(status):
    return {key: status[key] for key in ("time_s", "changes")}


@contextmanager
def running(folder, *options):
    machine = Machine(folder, *options)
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
    errors = []
    opened.on("pageerror", errors.append)
    yield opened
    opened.close()
    assert not errors


def shows(page, selector, words):
    return any(words in text for text in page.locator(selector).all_inner_texts())


def while_armed(page, condition):
    """Taps Arm, as often as it takes, until the condition holds."""

    def holds():
        if page.locator("#arm").is_enabled():
            page.locator("#arm").tap(force=True)
            page.wait_for_timeout(350)
        return shows(page, "#state", "Armed") and condition()

    wait_for(holds)


def test_the_driver_sees_arms_adjusts_and_stops(machine, page):
    page.goto(machine.url)
    expect(page.locator("#state")).to_have_text("Disarmed")
    expect(page.locator("#reason")).to_contain_text(f"{CROP}. Dry run")
    expect(page.locator("#speed")).to_have_text(re.compile(r"^0\.[1-7]$"))  # up to 0.72
    expect(page.locator("#no-picture")).to_be_hidden()
    assert int(page.locator("#focus").get_attribute("aria-valuenow")) > 10
    tinted = """x => {
        const column = document.getElementById("picture").getContext("2d").getImageData(x, 0, 1, 240).data;
        return column.filter((red, i) => i % 4 === 0 && red > column[i + 1] + 60).length;
    }"""
    wait_for(lambda: page.evaluate(tinted, 80) > 30)
    assert page.evaluate(tinted, 240) == 0
    for button in "#arm", "#stop":
        expect(page.locator(button)).to_be_in_viewport(ratio=1)

    expect(page.locator("#arm")).to_be_enabled()
    page.evaluate("() => [1, 2].forEach(() => document.getElementById('arm').click())")  # a jolt
    page.wait_for_timeout(300)
    assert machine.status()["state"] == "disarmed"
    expect(page.locator("#tools li")).to_have_text(["2", "1"])
    while_armed(page, lambda: page.locator("#tools li.on").all_inner_texts() == ["2"])
    assert machine.status()["tools"][0]["starts"] == 0

    for button in "#more", "#more", "#more", "#less":
        page.locator(button).tap()
    expect(page.locator("#sensitivity")).to_have_text("60%")
    wait_for(lambda: machine.status()["sensitivity"] == 0.6)

    machine.light = 0.05
    while_armed(
        page, lambda: shows(page, "#reason, #problems", "too dark") and shows(page, "#state", "holding")
    )
    page.locator("#stop").tap()
    expect(page.locator("#state")).not_to_contain_text("Armed")
    assert machine.status()["state"] != "armed"


def test_a_fault_and_lost_contact_are_told_plainly(machine, page):
    page.goto(machine.url)
    while_armed(page, lambda: True)
    machine.filming = False
    expect(page.locator("#state")).to_have_text("Fault: tools off")
    expect(page.locator("#reason")).to_have_text("Camera 1 gives no frames.")
    expect(page.locator("#arm")).to_be_disabled()
    machine.filming = True
    expect(page.locator("#arm")).to_be_enabled()
    expect(page.locator("#arm")).to_have_text("Re-arm")
    while_armed(page, lambda: True)

    # A poor network: nothing gets through, and nothing says so.
    page.route("**/api/*", lambda _: None)
    expect(page.locator("#state")).to_have_text("No contact")
    expect(page.locator("#reason")).to_contain_text("may still be armed")
    for stale in "#speed", "#picture", "#tools":
        expect(page.locator(stale)).to_be_hidden()
    expect(page.locator("#arm")).to_be_disabled()
    page.locator("#stop").tap()
    expect(page.locator("#notice")).to_contain_text("NOT confirmed")
    wait_for(lambda: machine.armed_status()["state"] == "armed")
    page.unroute_all(behavior="ignoreErrors")
    expect(page.locator("#notice")).to_be_hidden()
    expect(page.locator("#state")).to_have_text(re.compile("Disarmed|Fault"))
    assert machine.status()["state"] != "armed"


def test_viewers_that_never_read_hold_up_nothing(machine):
    viewers = [socket.socket() for _ in range(8)]
    for viewer in viewers:
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        viewer.connect(("127.0.0.1", machine.port))
        viewer.sendall(b"GET /api/view HTTP/1.1\r\nHost: localhost\r\n\r\n" * 200)
    wait_for(lambda: machine.armed_status()["tools"][1]["starts"] >= 3)
    assert machine.ask("/api/stop", {})[1]["state"] != "armed"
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
