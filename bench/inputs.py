"""The models and pictures that every side gets. They are made once and kept in build/bench-files."""

import contextlib
import functools
import hashlib
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from bench import bridge, program
from bench.bridge import Bytes, Floats

FILES = program.BUILD / "bench-files"


@dataclass(frozen=True)
class Model:
    name: str
    fp32: Path  # with batch norms folded
    int8: Path

    @functools.cached_property
    def metadata(self) -> dict[str, str]:
        import onnx

        return {entry.key: entry.value for entry in onnx.load(self.int8).metadata_props}

    @property
    def working_size(self) -> int:
        return int(self.metadata["weedsight.working_size"])

    def with_one_head(self) -> "Model":
        from bench.onnx_graph import keep_first_output

        fp32, int8 = (cached(path, "one-head.onnx", keep_first_output) for path in (self.fp32, self.int8))
        return Model(self.name, fp32, int8)

    def padded(self, size: int) -> int:
        return size + -size % int(self.metadata["weedsight.size_multiple"])


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """Each has a folder of its own, which gets its name only once it is complete."""
    folder = FILES / name.replace(".", "-")
    if not folder.exists():
        FILES.mkdir(exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=FILES))
        try:
            make(draft / name)
            with contextlib.suppress(OSError):  # another side has just made the same
                draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder / name


def cached(source: Path, suffix: str, convert: Callable[[Path, Path], object]) -> Path:
    digest = hashlib.sha256(source.read_bytes()).hexdigest()[:12]
    return made_once(f"{digest}.{suffix}", functools.partial(convert, source))


def field() -> Path:
    """A synthetic data set of 640x480 pictures."""
    return made_once("field", lambda path: program.command("generate", "--train", 50, "--val", 1, "-o", path))


def picture_files(part: str) -> list[Path]:
    return sorted((field() / part / "images").iterdir())


def read_picture(path: Path, width: int, height: int) -> Bytes:
    """The picture is shrunk to cover the size, and cropped to it."""
    return np.array(ImageOps.fit(Image.open(path).convert("RGB"), (width, height)))


def picture(width: int, height: int) -> Bytes:
    return read_picture(picture_files("val")[0], width, height)


def planar(rgb: Bytes) -> Floats:
    return np.ascontiguousarray(rgb.transpose(2, 0, 1)[None] / 255, np.float32)


def calibration() -> list[Floats]:
    return [planar(read_picture(path, 320, 256)) for path in picture_files("train")[:12]]


def trained(arch: str, alpha: float) -> Path:
    """Trained for a moment, so that its answers are worth comparing."""
    options = ("--arch", arch, "--alpha", alpha, "--steps", 150, "--crop-size", 96, "--set-aside", 0)
    return made_once(
        f"{arch}-{alpha}.onnx",
        lambda path: program.command("train", "segment", field() / "train", *options, "-o", path),
    )


def quantize(source: Path, target: Path) -> None:
    program.command("quantize", source, field() / "train", "-o", target)


def load_model(name: str) -> Model:
    """`name` is "shipped", a width for the mobile network, or FLOAT.onnx[,INT8.onnx]."""
    if name == "shipped":
        paths = [program.ROOT / "models/field-float.onnx", program.ROOT / "models/field.onnx"]
    elif name.replace(".", "").isdigit():
        paths, name = [trained("mobile", float(name))], f"mobile {name}"
    else:
        paths = [Path(part) for part in name.split(",")]
        name = paths[0].stem
    int8 = paths[1] if len(paths) > 1 else cached(paths[0], "int8.onnx", quantize)
    return Model(name, cached(paths[0], "folded.onnx", functools.partial(bridge.rewrite, fold=True)), int8)
