"""The synthetic inputs of bench.scale for the machine's commands."""

from pathlib import Path

import numpy as np
from PIL import Image

from bench.program import command
from bench.scale_inputs import Input, kept

MACHINE = """
[machine]
mode = in-crop
[camera]
source = video
path = film.y4m
size = {width}x{height}
height = 800 mm
view_width = 740 mm
[tools]
kind = nozzle
count = 20
spacing = 30 mm
distance = 400 mm
width = 30 mm
"""


def target_photo(width: int, height: int, index: int) -> Image.Image:
    """The printed dots through a lens without distortion, at one of nine places and at a tilt of its own."""
    focal_px = width * 800 / 740
    pitch, roll = np.random.default_rng(index).uniform(-0.5, 0.5, 2)
    across = np.array([np.cos(roll), 0, np.sin(roll)])
    up = np.cross(across, [0, -np.sin(pitch), np.cos(pitch)])
    spot = np.array([index % 3 - 1, index // 3 % 3 - 1]) * (0.32 * width, 0.32 * height)
    middle = 24 * np.array([*spot / focal_px, 1])
    to_sheet = np.linalg.inv(np.column_stack([across, up / np.linalg.norm(up), middle]))
    rows, columns = np.ogrid[:height, :width]
    right, down = (columns - (width - 1) / 2) / focal_px, (rows - (height - 1) / 2) / focal_px
    x, y, w = (row[0] * right + row[1] * down + row[2] for row in to_sheet)
    x, y = x / w, y / w
    dot_x, dot_y = np.round(x).clip(-5, 5), np.round(y).clip(-3, 3)
    large = ((dot_x == 0) & ((dot_y == 0) | (dot_y == 1))) | ((dot_x == 2) & (dot_y == 0))
    outside_px = (np.hypot(x - dot_x, y - dot_y) - np.where(large, 0.33, 0.21)) * focal_px * w
    return Image.fromarray((30 + 190 * np.clip(0.5 + outside_px / 2, 0, 1)).astype(np.uint8))


@kept
def album_folder(path: Path, count: int, width: int, height: int) -> None:
    (path / "photos").mkdir(parents=True)
    (path / "machine.ini").write_text(MACHINE.format(width=width, height=height))
    for i in range(count):
        target_photo(width, height, i).save(path / f"photos/{i}.jpg", quality=92)


@kept
def recorded_folder(path: Path, seconds: int) -> None:
    """Recorded in real time, so a busy computer records fewer frames."""
    command("generate", "--size", "640x4800", "-o", path)
    ground = np.array(Image.open(path / "val/images/synthetic-val-0000.jpg").convert("YCbCr"))
    with (path / "film.y4m").open("wb") as film:
        film.write(b"YUV4MPEG2 W640 H480 F30:1 C420jpeg XCOLORRANGE=FULL\n")
        for frame in range(30 * seconds):
            view = ground.take(np.arange(480) - 32 * frame, 0, mode="wrap")
            film.write(b"FRAME\n" + view[..., 0].tobytes() + view[::2, ::2, 1:].transpose(2, 0, 1).tobytes())
    (path / "machine.ini").write_text(MACHINE.format(width=640, height=480))
    command("run", path / "machine.ini", "--arm", "--record", "--port", 0, "-o", path / "pass")
    (path / "film.y4m").unlink()


def album(count: int, width: int, height: int) -> Input:
    """Photos of the target in {input}/photos, for {input}/machine.ini."""
    label = f"{count} x {width}x{height}"
    return Input(label, count * width * height, lambda: album_folder(count, width, height))


def recorded(seconds: int) -> Input:
    return Input(f"{seconds} s of 640x480", seconds, lambda: recorded_folder(seconds) / "pass")


def number(value: int, unit: str) -> Input:
    return Input(f"{value:,} {unit}", value, lambda: value)
