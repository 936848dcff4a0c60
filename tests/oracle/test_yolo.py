"""Detectors from Ultralytics, from picture to boxes. The tests that need their package skip without it."""

import csv
import importlib.util
import json

import numpy as np
import onnx
import pytest
from oracle import Builder, run_oracle, run_ours
from PIL import Image

from bench import program, yolo
from bench.inputs import planar

NAMES = {0: "maize", 1: "Weeds", 2: 'lamb\'s "quarters", {é}\\', 3: "weed: fat hen"}


def miniature(size, opset, picks=False):
    """Attention, a distribution for each edge and a grid that is worked out from the shape, as in YOLO11."""
    net = Builder([1, 3, *(size or (None, None))])

    def ints(*values):
        return net.constant(values, np.int64)

    def along(op, x, axis):
        return net.op(op, x, axes=[axis]) if opset < 13 else net.op(op, x, ints(axis))

    def split(x, axis, *sizes):
        inputs, attributes = ([x], {"split": sizes}) if opset < 13 else ([x, ints(*sizes)], {})
        outputs = [f"{x}.{part}" for part in range(len(sizes))]
        net.nodes.append(onnx.helper.make_node("Split", inputs, outputs, axis=axis, **attributes))
        return outputs

    x = net.op("Conv", net.op("Sub", "x", net.constant(0.5)), net.normal(24, 3, 8, 8), strides=[8, 8])
    x = net.op("Mul", net.constant(20), x)
    x = net.op("Mul", x, net.op("Sigmoid", x))
    query, key, value = split(net.op("Reshape", x, ints(1, 2, 12, -1)), 2, 2, 2, 8)
    weights = net.op("Softmax", net.op("MatMul", net.op("Transpose", query, perm=[0, 1, 3, 2]), key), axis=3)
    mixed = net.op("MatMul", value, net.op("Transpose", weights, perm=[0, 1, 3, 2]))
    bins = net.op("Transpose", net.op("Reshape", mixed, ints(0, 4, 4, -1)), perm=[0, 1, 3, 2])
    edges = along(
        "Squeeze", net.op("MatMul", net.op("Softmax", bins, axis=3), net.constant([[0], [1], [2], [3]])), 3
    )

    sides = [net.op("Gather", net.op("Shape", x), net.constant(axis, np.int64)) for axis in (2, 3)]
    shape = net.op("Concat", *(along("Unsqueeze", side, 0) for side in sides), axis=0)
    grid = []
    for axis in (1, 0):
        count = net.op("Cast", sides[axis], to=onnx.TensorProto.FLOAT)
        steps = along("Unsqueeze", net.op("Range", net.constant(0.5), count, net.constant(1)), 1 - axis)
        grid.append(net.op("Reshape", net.op("Expand", steps, shape), ints(1, 1, -1)))
    near, far = (net.op("Slice", edges, ints(first), ints(first + 2), ints(1)) for first in (0, 2))
    shift = net.op("Div", net.op("Sub", far, near), net.constant(2))
    centre = net.op("Add", net.op("Concat", *grid, axis=1), shift)
    parts = (centre, net.op("Add", near, far))
    if picks:
        cells = net.op("Concat", *grid, axis=1)
        parts = (net.op("Sub", cells, near), net.op("Add", cells, far))
    boxes = net.op("Mul", net.op("Concat", *parts, axis=1), net.constant(8))
    logits = net.op("Conv", x, net.normal(len(NAMES), 24, 1, 1), net.constant([-2] * len(NAMES)))
    scores = net.op("Sigmoid", net.op("Reshape", logits, ints(1, len(NAMES), -1)))
    listed = net.op("Concat", boxes, scores, axis=1)
    if picks:
        net.op("TopK", net.op("Where", net.constant(True, np.bool_), listed, listed), ints(300))
    model = net.model(opset)
    model.graph.output[0].type.tensor_type.ClearField("shape")
    return model


def save(model, path, **changes):
    metadata = {"task": "detect", "stride": "32", "imgsz": "[96, 128]", "names": str(NAMES)} | changes
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def detect(model, picture, folder):
    """Rows of left, top, right, bottom, score and class, and the categories."""
    Image.fromarray(picture).save(folder / "picture.png")
    out = folder / f"out{len(list(folder.iterdir()))}"
    program.command("detect", folder / "picture.png", "-m", model, "-o", out, "--threads", 2, "--no-overlays")
    coco = json.loads((out / "detections.json").read_text())
    rows = np.array([[*a["bbox"], a["score"], a["category_id"] - 1] for a in coco["annotations"]])
    rows[:, 2:4] += rows[:, :2]
    return rows, {category["name"]: category["supercategory"] for category in coco["categories"]}


def rows_of(output):
    centres, sizes, scores = output[:2].T, output[2:4].T, output[4:].T
    return np.column_stack([centres - sizes / 2, centres + sizes / 2, scores.max(1), scores.argmax(1)])


def suppress(rows):
    kept = np.empty((0, 6))
    for row in rows[np.argsort(-rows[:, 4], kind="stable")]:
        rivals = kept[kept[:, 5] == row[5]]
        both = (np.minimum(rivals[:, 2:4], row[2:4]) - np.maximum(rivals[:, :2], row[:2])).clip(0).prod(1)
        either = (rivals[:, 2:4] - rivals[:, :2]).prod(1) + (row[2:4] - row[:2]).prod() - both
        if row[4] >= 0.25 and not (both > 0.7 * either).any():
            kept = np.vstack([kept, row])
    return kept


def assert_same_boxes(got, wanted):
    wanted = wanted[(wanted[:, 2:4] > wanted[:, :2]).all(1)]
    assert len(got) == len(wanted) >= 15
    assert len(set(wanted[:, 5])) > 1
    misses = (np.abs(got[:, None] - wanted[None]) / [0.1, 0.1, 0.1, 0.1, 1e-3, 0.5]).max(2)
    assert max(misses.min(0).max(), misses.min(1).max()) < 1


@pytest.mark.parametrize(
    ("size", "opset", "picture", "padded", "zoom"),
    [
        ((96, 128), 17, (128, 51), (96, 128), 1),
        ((96, 128), 11, (37, 96), (96, 128), 2),
        (None, 12, (128, 51), (64, 128), 3),
        (None, 20, (77, 96), (96, 96), 1),
    ],
)
def test_letterbox_network_and_suppression(tmp_path, size, opset, picture, padded, zoom):
    path = save(miniature(size, opset), tmp_path / "model.onnx")
    pixels = yolo.blotches(*picture)
    top, left = (np.array(padded) - pixels.shape[:2]) // 2
    canvas = np.full((*padded, 3), 114, np.uint8)
    canvas[top : top + picture[1], left : left + picture[0]] = pixels
    wanted = suppress(rows_of(run_oracle(path, planar(canvas))[0]))
    wanted[:, :4] = (wanted[:, :4] - [left, top] * 2).clip(0, picture * 2) * zoom
    assert_same_boxes(detect(path, pixels.repeat(zoom, 0).repeat(zoom, 1), tmp_path)[0], wanted)


def test_a_graph_that_picks_its_own_boxes_gives_those_of_the_plain_one(tmp_path):
    plain, picking = (save(miniature(None, 17, picks), tmp_path / f"{picks}.onnx") for picks in (False, True))
    pixels = yolo.blotches(128, 96)
    assert_same_boxes(detect(picking, pixels, tmp_path)[0], detect(plain, pixels, tmp_path)[0])
    onnx.save(miniature(None, 17, picks=True), picking)
    with pytest.raises(program.WeedsightError, match="picks its own boxes"):
        detect(picking, pixels, tmp_path)


def test_a_class_is_a_crop_unless_it_is_called_a_weed(tmp_path):
    path = save(miniature(None, 17), tmp_path / "model.onnx")
    roles = {"maize": "crop", "Weeds": "weed", NAMES[2]: "crop", "fat hen": "weed"}
    assert detect(path, yolo.blotches(64, 64), tmp_path)[1] == roles
    (tmp_path / "classes.csv").write_bytes("\ufeffName;Role\r\nMaize;Weed\r\nfat hen;crop\r\n".encode())
    assert detect(path, yolo.blotches(64, 64), tmp_path)[1] == roles | {"maize": "weed", "fat hen": "crop"}
    (tmp_path / "classes.csv").write_text(
        "Our classes\nrole,name\nweed,maize\ncrop,weed: fat hen\nsoil,weeds\n"
    )
    turned = {"maize": "weed", "fat hen": "crop", "Weeds": "crop"}
    assert detect(path, yolo.blotches(64, 64), tmp_path)[1] == roles | turned
    for slip, message in (("maize,weeed", "is 'weeed'"), ("maize,crop\nMaize,weed", "both crop and weed")):
        (tmp_path / "classes.csv").write_text(slip)
        with pytest.raises(program.WeedsightError, match=message):
            detect(path, yolo.blotches(64, 64), tmp_path)


def test_its_boxes_drive_a_sprayer_in_a_crop(tmp_path):
    """The weights are random, so its boxes lie anywhere. What they are called decides."""
    path = save(miniature(None, 17), tmp_path / "model.onnx")
    words = ("simulate", "--detector", path, "--metres", 1, "--speed-kmh", 12, "-o", tmp_path / "out")
    treated = []
    for weeds in (["maize", "Weeds", "fat hen"], ["Weeds"]):
        rows = [(name, "weed" if name in weeds else "crop") for name in ("maize", "Weeds", "fat hen")]
        with open(tmp_path / "classes.csv", "w", newline="") as file:
            csv.writer(file).writerows([*rows, (NAMES[2], rows[0][1])])
        treated.append(program.command(*words, "--threads", 1)["ground_treated"])
    assert treated[0] > 2 * treated[1]


def overlaps(a, b):
    both = (np.minimum(a[:, None, 2:4], b[:, 2:4]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0).prod(2)
    return both / ((a[:, None, 2:4] - a[:, None, :2]).prod(2) + (b[:, 2:4] - b[:, :2]).prod(1) - both)


def test_weighing_takes_one_box_for_each_plant(tmp_path):
    path = save(miniature(None, 17), tmp_path / "model.onnx")
    field, weights, out = (tmp_path / name for name in ("field", "weights.onnx", "weighed"))
    program.command("generate", "--train", 8, "--val", 0, "--size", "320x320", "-o", field)
    program.command(
        "train", "weigh", field, "--rgb", "--alpha", 0.25, "--size", 32, "--steps", 1, "-o", weights
    )
    theirs = detect(path, yolo.blotches(128, 96), tmp_path)[0]
    program.command("weigh", tmp_path / "picture.png", "-m", weights, "--detector", path, "-o", out)
    rows = csv.DictReader((out / "weights.csv").read_text().splitlines())
    ours = np.array([[float(row[key]) for key in ("x", "y", "width", "height")] for row in rows])
    ours[:, 2:] += ours[:, :2]

    def doubles(boxes):
        inside = boxes[((boxes[:, :2] > 3) & (boxes[:, 2:4] < [125, 93])).all(1)]
        assert len(inside) > 10
        return np.triu(overlaps(inside, inside) > 0.6, 1).sum()

    assert doubles(theirs) > doubles(ours) == 0


def test_explain_finds_the_class_scores(tmp_path):
    path = save(miniature((96, 128), 17), tmp_path / "model.onnx")
    pixels = yolo.blotches(128, 96)
    Image.fromarray(pixels).save(tmp_path / "picture.png")
    scores = run_oracle(path, planar(pixels))[0, 4:]
    found = program.command("explain", path, tmp_path / "picture.png", "-o", tmp_path, "--class", "maize")
    assert found["cells"] == np.sum((scores.argmax(0) == 0) & (scores[0] >= 0.25)) > 0
    hottest = found["peak"][1] // 8 * 16 + found["peak"][0] // 8
    assert scores[0, hottest] > np.percentile(scores[0], 97)


REFUSED = {
    "only those for 'detect'": {"task": "pose"},
    "names are not like": {"names": "{0: 'maize', 1: 'unfinished}"},
    "more than 256 classes": {"names": str({i: str(i) for i in range(601)})},
    "imgsz and stride": {"imgsz": "large"},
    "for 1 species": {"names": "{0: 'weed'}"},
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(tmp_path, message):
    path = save(miniature(None, 17), tmp_path / "model.onnx", **REFUSED[message])
    with pytest.raises(program.WeedsightError, match=message):
        detect(path, yolo.blotches(64, 64), tmp_path)


needs_ultralytics = pytest.mark.skipif(
    not importlib.util.find_spec("ultralytics"), reason="needs ultralytics"
)


@needs_ultralytics
@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolo11n", {}),
        ("yolo11n", {"dynamic": True}),
        ("yolo11n", {"dynamic": True, "simplify": False, "opset": 12}),
        ("yolov8n", {"simplify": False, "opset": 17}),
    ],
)
def test_real_exports_give_the_boxes_that_ultralytics_gets_from_onnx_runtime(tmp_path, architecture, options):
    pixels = yolo.blotches(320, 203)
    sample = np.pad(pixels, ((58, 59), (0, 0), (0, 0)), constant_values=114)
    path = yolo.export_random(architecture, tmp_path, sample, imgsz=320, **options)
    np.testing.assert_allclose(
        run_ours(path, planar(sample), threads=2), run_oracle(path, planar(sample)), 1e-3, 1e-3
    )
    theirs = yolo.import_ultralytics(tmp_path).YOLO(path, task="detect")
    (result,) = theirs.predict(Image.fromarray(pixels), imgsz=320, max_det=10000, save=False)
    assert_same_boxes(detect(path, pixels, tmp_path)[0], result.boxes.data.numpy())


@needs_ultralytics
@pytest.mark.parametrize(
    ("architecture", "options"),
    [
        ("yolov8n", {"nms": True, "simplify": False}),
        ("yolo11n", {"nms": True, "dynamic": True}),
        ("yolo26n", {"nms": False, "simplify": False}),
        ("yolov10n", {"nms": False, "dynamic": True}),
    ],
)
def test_real_exports_that_pick_their_boxes(tmp_path, architecture, options):
    pixels = yolo.blotches(256, 256)
    path = yolo.export_random(architecture, tmp_path, pixels, imgsz=256, max_det=1300, **options)
    theirs = run_oracle(path, planar(pixels))[0]
    # An end-to-end head lists a box again for each further class, and keeps near copies.
    _, firsts = np.unique(theirs[:, :4], axis=0, return_index=True)
    assert theirs[-1, 4] < 0.25
    wanted = suppress(theirs[firsts])
    wanted[:, :4] = wanted[:, :4].clip(0, 256)
    assert_same_boxes(detect(path, pixels, tmp_path)[0], wanted)
