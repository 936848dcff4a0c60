"""The guide's machine, with a film as its camera and a fake GPIO chip."""

import http.client
import json
import re
import select
import struct
from contextlib import closing, suppress
from urllib.parse import urlsplit

import numpy as np
from fake_machine import fit_fake_devices
from habits import driving
from synthetic_photos import HEIGHT, HELD, LYING, WIDTH, Camera, print_page
from waiting import wait_for


def show_the_camera(reader, frames, fps):
    """Points my.ini at a film of these grey frames."""
    with open(reader.folder / "film.y4m", "wb") as film:
        film.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{fps}:1 Cmono XCOLORRANGE=FULL\n".encode())
        film.writelines(b"FRAME\n" + frame.tobytes() for frame in frames)
    machine = reader.folder / "my.ini"
    text = re.sub(r"(?m)^(exposure|white_balance) = .*\n", "", machine.read_text())
    for key, value in (
        ("source", "video"),
        ("path", "film.y4m"),
        ("rate", f"{fps} fps"),
        ("size", f"{WIDTH}x{HEIGHT}"),
    ):
        text = re.sub(rf"(?m)^{key} = .*", f"{key} = {value}", text)
    machine.write_text(text)


def set_up(terminal):
    """Saves the weeder as the page would. tests/oracle taps through that page."""
    address = urlsplit(terminal.await_words(r"http://\S+\s").strip())
    form = json.dumps({"layout": "weeder", "camera": "/dev/video0", "height": "800"})
    # The cab page may take its place before the answer is out.
    with (
        closing(http.client.HTTPConnection(address.netloc)) as page,
        suppress(http.client.HTTPException, OSError),
    ):
        page.request("POST", f"/api/setup/save?{address.query}", form)
        assert page.getresponse().status == 200
    terminal.await_words("The cab page")
    terminal.interrupt()


def test_build_a_sprayer(reader):
    camera = Camera()

    def show(take, poses, frames_each):
        page = print_page(reader.folder / "target.pdf")
        photos = [take(page, *pose) for pose in poses]
        show_the_camera(reader, [photo for photo in photos for _ in range(frames_each)], 10)

    def turn_the_wheel(terminal):
        terminal.await_words("Counting")
        with open(reader.folder / "edges", "r+b", buffering=0) as edges:
            # A gpio_v2_line_event for each of rising and falling, on header pins 29 and 31.
            pulse = b"".join(struct.pack("QII32x", 1, edge, line) for edge in (1, 2) for line in (5, 6))
            edges.write(pulse * 300)
            wait_for(lambda: not select.select([edges], [], [], 0)[0])
        terminal.type("")

    reader.environment.update(fit_fake_devices(reader.folder))
    reader.follow(
        before={
            " simulate ": lambda: show_the_camera(reader, driving(1), 30),
            " lens ": lambda: show(camera.held, HELD, 5),
            " ground ": lambda: show(camera.lying, LYING, 12),
            " offset ": lambda: show(camera.lying, [(23, y) for y in (150, 10, -130)], 5),
            " mask ": lambda: show_the_camera(reader, driving(32), 30),
            "--dry-run": lambda: show_the_camera(reader, driving(8), 30),
        },
        during={
            "--setup": set_up,
            " wheel ": turn_the_wheel,
            " tools ": lambda terminal: terminal.type("fire"),
        },
    )
    place = re.search(r"x (\S+) mm, y (\S+) mm", reader.run("weedsight run my.ini --check")).groups()
    np.testing.assert_allclose(np.float64(place), camera.place[:2], atol=3)
    assert "\npulses_per_metre = 15\n" in (reader.folder / "my.ini").read_text()
    assert (reader.folder / "trial/pass.jpg").exists()
    assert json.loads((reader.folder / "first-pass/summary.json").read_text())["frames"] > 0
    assert (reader.folder / "second-look/log.jsonl").exists()
