"""Run by scripts/test-wheel, beside photo.jpg and the command's results for it."""

import re
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

import weedsight

# Those that manylinux counts as part of every Linux.
EVERYWHERE = r"lib(c|m|z|gcc_s|stdc\+\+|expat)\.so"


def read_mask(path, width):
    """With NumPy alone, since the environment has only what the wheel asks for."""
    png, chunks, at = Path(path).read_bytes(), b"", 8
    while at < len(png):
        size = int.from_bytes(png[at : at + 4], "big")
        chunks += png[at + 8 : at + 8 + size] if png[at + 4 : at + 8] == b"IDAT" else b""
        at += size + 12
    rows = np.frombuffer(zlib.decompress(chunks), np.uint8).reshape(-1, width + 1)
    assert not rows[:, 0].any(), "the rows are filtered"
    return rows[:, 1:]


package = Path(weedsight.__file__).parent
assert package.is_relative_to(sys.prefix)
found = weedsight.load().segment("photo.jpg")
assert np.array_equal(found.mask, read_mask("out/masks/photo.png", found.mask.shape[1]))
assert len(found.plants) == len(Path("out/plants.csv").read_text().splitlines()) - 1 > 0
assert weedsight.load(weedsight.MODELS / "soy-detector.onnx").info.task == "detect"
assert (package / "py.typed").exists()

listed = dict(re.findall(r"(?m)^(lib\S+) (\S+) \S+=", (package / "licences/README.txt").read_text()))
for binary in package / "libweedsight.so", package / "bin/weedsight":
    for name, path in re.findall(r"(\S+) => (\S+)", subprocess.check_output(["ldd", binary], text=True)):
        if not re.match(EVERYWHERE, name):
            assert Path(path).resolve().is_relative_to(sys.prefix), f"the wheel does not carry {name}"
            assert (package / f"licences/{listed[name]}.txt").stat().st_size > 0
