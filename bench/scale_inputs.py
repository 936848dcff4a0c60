"""The synthetic inputs of bench.scale. Each is made on first use, and kept in build/bench-files."""

import functools
import json
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Concatenate, ParamSpec

import numpy as np
from PIL import ExifTags, Image

from bench.inputs import made_once
from bench.program import ROOT, command

Parameters = ParamSpec("Parameters")
DISTINCT = 10  # pictures in a set, which the others are links to


@dataclass(frozen=True)
class Input:
    label: str
    units: float  # of work, to compare with the other input of a case
    value: Callable[[], object]  # what stands for {input}


def kept(make: Callable[Concatenate[Path, Parameters], object]) -> Callable[Parameters, Path]:
    """Turns a function that writes to a path into one that returns that path, and writes only once."""

    def path_of(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Path:
        name = "-".join(map(str, (make.__name__, *args, *kwargs.values())))
        return made_once(f"scale-{name}", lambda path: make(path, *args, **kwargs))

    return path_of


@kept
def generated(path: Path) -> None:
    command("generate", "--val", DISTINCT, "-o", path)


@kept
def field_part(path: Path, count: int) -> None:
    """640x480 pictures with masks, depth and outlines."""
    source = generated() / "val"
    coco = json.loads((source / "annotations.json").read_text())
    images, plants = [], list[dict[str, object]]()
    for folder in "images", "masks", "depth":
        (path / folder).mkdir(parents=True)
        files = sorted((source / folder).iterdir())
        for i in range(count):
            (path / folder / f"synthetic-{i}{files[0].suffix}").hardlink_to(files[i % DISTINCT])
    for i in range(count):
        image = coco["images"][i % DISTINCT]
        images.append(image | {"id": i, "file_name": f"images/synthetic-{i}.jpg"})
        for plant in coco["annotations"]:
            if plant["image_id"] == image["id"]:
                plants.append(plant | {"id": len(plants), "image_id": i})
    (path / "annotations.json").write_text(json.dumps(coco | {"images": images, "annotations": plants}))
    shutil.copy(source / "camera.json", path)


def tiled(folder: str, width: int, height: int) -> Image.Image:
    tile = Image.open(min((generated() / "val" / folder).iterdir()))
    whole = tile.resize((width, height), Image.Resampling.NEAREST)
    for top in range(0, height, tile.height):
        for left in range(0, width, tile.width):
            whole.paste(tile, (left, top))
    return whole


@kept
def photo_part(path: Path, width: int, height: int, kind: str) -> None:
    """One picture and its mask, tiled so that it has as much fine detail as a small one."""
    for folder in "images", "masks":
        (path / folder).mkdir(parents=True)
    tiled("masks", width, height).save(path / "masks/synthetic.png")
    picture, exif = tiled("images", width, height), Image.Exif()
    if height > width:  # stored on its side, as a phone does
        picture, exif[ExifTags.Base.Orientation] = picture.transpose(Image.Transpose.ROTATE_90), 6
    picture.save(path / f"images/synthetic.{kind}", quality=92, compress_level=3, exif=exif)


@kept
def video_folder(path: Path, seconds: int) -> None:
    """H.264 of 320x240, at a frame a second."""
    path.mkdir()
    pictures = generated() / "val/images/synthetic-val-%04d.jpg"
    ffmpeg = ["ffmpeg", "-v", "error", "-nostdin"]
    encode = ["-s", "320x240", "-pix_fmt", "yuv420p", "-c:v", "libx264"]
    subprocess.run([*ffmpeg, "-framerate", "1", "-i", pictures, *encode, path / "once.mp4"], check=True)
    repeat = ["-stream_loop", str(seconds // DISTINCT - 1), "-i", str(path / "once.mp4"), "-c", "copy"]
    subprocess.run([*ffmpeg, *repeat, path / "video.mp4"], check=True)


@kept
def dome_part(path: Path, count: int, columns: int, rows: int, pitch: int) -> None:
    """RGB-D pictures of green domes on a grid, with weights, as far away as the lettuce model expects."""
    y, x = (np.mgrid[: rows * pitch, : columns * pitch] % pitch + 0.5) / pitch - 0.5
    rise = np.sqrt(np.clip(1 - (x * x + y * y) / 0.3**2, 0, 1))
    noise = np.random.default_rng(1).integers(0, 24, (*rise.shape, 3))
    colour = np.where(rise[..., None] > 0, (60, 150, 40), (110, 90, 70)) + noise
    depth = (900 - pitch * rise) * (noise[..., 0] > 0)
    for folder, pixels in ("images", colour.astype(np.uint8)), ("depth", depth.astype(np.uint16)):
        (path / folder).mkdir(parents=True)
        Image.fromarray(pixels).save(path / folder / "synthetic-0.png")
        for i in range(1, count):
            (path / folder / f"synthetic-{i}.png").hardlink_to(path / folder / "synthetic-0.png")
    size = {"width": columns * pitch, "height": rows * pitch}
    focal_px = max(171, columns * pitch / 10)
    lens = {"fx": focal_px, "fy": focal_px, "cx": columns * pitch / 2, "cy": rows * pitch / 2}
    (path / "camera.json").write_text(json.dumps(size | lens | {"depth_unit_mm": 1}))
    boxes = [
        (i, [pitch * (column + 0.15), pitch * (row + 0.15), 0.7 * pitch, 0.7 * pitch])
        for i in range(count)
        for row in range(rows)
        for column in range(columns)
    ]
    coco = {
        "categories": [{"id": 1, "name": "lugano", "supercategory": "crop"}],
        "images": [{"id": i, "file_name": f"synthetic-{i}.png"} | size for i in range(count)],
        "annotations": [
            {"id": n, "image_id": i, "category_id": 1, "bbox": box} for n, (i, box) in enumerate(boxes)
        ],
    }
    (path / "annotations.json").write_text(json.dumps(coco))
    lines = (f"synthetic-{i}.png,lugano,{10 + n % 90},{n}\n" for n, (i, _) in enumerate(boxes))
    (path / "weights.csv").write_text("image,species,grams,annotation\n" + "".join(lines))


@kept
def any_picture_weigher(path: Path) -> None:
    """The lettuce model, without its refusal of all but cut-outs. Only its time means anything."""
    shipped = (ROOT / "models/lettuce-weight.onnx").read_bytes()
    path.write_bytes(shipped.replace(b"weigh.cutout_px", b"weigh.no_effect"))


def photos(count: int) -> Input:
    return Input(f"{count:,} x 640x480", count, functools.partial(field_part, count))


def photo(width: int, height: int, kind: str = "jpg") -> Input:
    """A part with one picture, which is {input}/images/synthetic.KIND."""
    return Input(f"{width}x{height} {kind}", width * height, lambda: photo_part(width, height, kind))


def video(seconds: int) -> Input:
    return Input(f"{seconds:,} s of video", seconds, lambda: video_folder(seconds) / "video.mp4")


def lone_plants(count: int) -> Input:
    return Input(f"{count:,} x one plant", count, lambda: dome_part(count, 1, 1, 96))


def crowd(columns: int, rows: int, pictures: int = 1) -> Input:
    plants = columns * rows
    return Input(f"{plants:,} plants in one", plants, lambda: dome_part(pictures, columns, rows, 32))


def rgbd(width: int, height: int) -> Input:
    return Input(
        f"{width}x{height} RGB-D", width * height, lambda: dome_part(1, width // 160, height // 160, 160)
    )


def size(width: int, height: int) -> Input:
    return Input(f"{width}x{height}", width * height, lambda: f"{width}x{height}")
