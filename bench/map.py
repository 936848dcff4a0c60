"""Times `weedsight map` on a large mosaic and a tenth of it, beside a rasterio and ONNX Runtime script.

The mosaic repeats some pictures at 1 mm a pixel, in compressed tiles. Times are of the whole process, with
decoding and writing. The peer's memory is that of its largest process. Needs GNU time and gdal-bin.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageOps

from bench import inputs, mosaics, program

MODEL = program.ROOT / "models/field.onnx"
PICTURE, COLUMNS, ROWS = (640, 480), 6, 8
COMPRESSIONS = {
    "jpeg": "-co COMPRESS=JPEG -co PHOTOMETRIC=YCBCR -co JPEG_QUALITY=90",
    "deflate": "-co COMPRESS=DEFLATE -co PREDICTOR=2",
    "lzw": "-co COMPRESS=LZW -co PREDICTOR=2",
}


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def mosaic_of(part: Path | None, compression: str, megapixels: float) -> Path:
    def make_piece(path: Path) -> None:
        files = sorted((part / "images").iterdir()) if part else inputs.picture_files("train")
        pictures = [np.array(ImageOps.fit(Image.open(file).convert("RGB"), PICTURE)) for file in files]
        plain = mosaics.write(path.with_name("plain.tif"), mosaics.join(pictures, COLUMNS, ROWS))
        mosaics.translate(plain, path, f"-co TILED=YES {COMPRESSIONS[compression]}")
        plain.unlink()

    name = f"mosaic-{'-'.join(part.resolve().parts[-2:]) if part else 'synthetic'}-{compression}"
    piece = inputs.made_once(f"{name}.tif", make_piece)
    return inputs.made_once(
        f"{name}-{megapixels:g}.tif", functools.partial(mosaics.repeat, piece, megapixels=megapixels)
    )


def cost_of(*command: object) -> Cost:
    """`command` lacks only its output folder."""
    with tempfile.TemporaryDirectory(dir=inputs.FILES) as folder:
        figures = Path(folder, "time")
        line = ["time", "-f", "%e %U %S %M", "-o", figures, *command, folder]
        done = subprocess.run(
            list(map(str, line)), capture_output=True, text=True, cwd=program.ROOT, check=False
        )
        if done.returncode:
            raise program.WeedsightError(done.stderr)
        wall_s, user_s, system_s, peak_kb = map(float, figures.read_text().split())
    return Cost(wall_s, user_s + system_s, peak_kb / 1024)


def peer_model() -> Path:
    """The shipped int8 model, with bytes as its input and only the head for any crop."""
    from bench.onnx_graph import keep_first_output
    from bench.peers.onnxruntime_peer import with_byte_input

    return inputs.cached(
        inputs.cached(MODEL, "one-head.onnx", keep_first_output), "bytes.onnx", with_byte_input
    )


def show(side: str, mosaic: Path, cost: Cost) -> None:
    with tifffile.TiffFile(mosaic) as file:
        megapixels = file.pages.first.imagewidth * file.pages.first.imagelength / 1e6
    print(
        f"{side:26} {megapixels:6.0f} MP {cost.wall_s:7.2f} s {cost.cpu_s:7.2f} s of CPU "
        f"{megapixels / cost.wall_s:6.1f} MP/s {cost.peak_mb:5.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "part", type=Path, nargs="?", help="such as data/peanut/val (default: synthetic pictures)"
    )
    parser.add_argument("--megapixels", type=float, default=1000)
    parser.add_argument("--compression", choices=COMPRESSIONS, default="jpeg")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--peer-tile", type=int, default=1024, help="a multiple of 512; 0 leaves the peer out"
    )
    arguments = parser.parse_args()
    for megapixels in arguments.megapixels / 10, arguments.megapixels:
        mosaic = mosaic_of(arguments.part, arguments.compression, megapixels)
        ours = cost_of(program.PROGRAM, "map", mosaic, "-m", MODEL, "--threads", arguments.threads, "-o")
        show("Weedsight", mosaic, ours)
    if arguments.peer_tile:
        script = sys.executable, "-m", "bench.map_script"
        peer = cost_of(*script, mosaic, peer_model(), arguments.threads, arguments.peer_tile)
        show("rasterio and ONNX Runtime", mosaic, peer)
        wall, cpu = peer.wall_s / ours.wall_s, peer.cpu_s / ours.cpu_s
        print(f"The peer takes {wall:.2f} times as long, and {cpu:.2f} times the CPU.")


if __name__ == "__main__":
    main()
