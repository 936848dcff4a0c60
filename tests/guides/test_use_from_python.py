"""The guide's blocks as one script, on the package of the build folder. scripts/test-wheel installs it."""

import sys

from habits import generate

from bench.program import BUILD, ROOT

# What the page leaves to its reader.
ROBOT = """
import itertools, types, numpy
clock = itertools.count(0, 10_000)
robot = types.SimpleNamespace(now_us=lambda: next(clock), pose=lambda: (0, 0, 0))
camera = ((robot.now_us(), numpy.zeros((480, 640, 3), numpy.uint8)) for _ in range(3))
valves = types.SimpleNamespace(follow=print)
"""
# Taps, and a shorter lesson.
TEACHER = """
import functools, glob, os, pandas, weedsight
found = [weedsight.load().segment(path, threshold=0.5) for path in glob.glob("photos/*")]
taps = pandas.DataFrame([plant for one in found for plant in one.plants])
taps["image"] = taps.image.map(os.path.basename)
taps["label"] = taps.verdict.map({"treat": "weed", "spare": "crop"})
taps[["image", "x", "y", "label"]].dropna().to_csv("taps.csv", index=False)
weedsight.teach = functools.partial(weedsight.teach, steps=2)
"""
CHECKS = """
assert list(table.columns) == list(weedsight.Plant.__annotations__) and table.image.nunique() == 2
assert scores.images == 2 and controller.status().summary.frames > 0
"""


def test_use_from_python(reader):
    generate(reader, "data", val=2)
    reader.run(
        "cp -r data/val/images photos && cp $(ls photos/* | head -1) photo.jpg && "
        "cp $(ls data/val/depth/* | head -1) depth.png && cp data/val/camera.json examples/product.ini . && "
        f"cp models/soy-detector.onnx plants.onnx && cp '{ROOT}/tests/stored/files/weigh.onnx' weights.onnx"
    )
    (reader.folder / "script.py").write_text(ROBOT + TEACHER + "".join(reader.take("python")) + CHECKS)
    reader.follow()
    reader.run(f"PYTHONPATH='{BUILD}/python' '{sys.executable}' script.py && weedsight replay my-pass")
    assert (reader.folder / "overlay.jpg").exists()
