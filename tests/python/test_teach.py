"""With a tiny teacher of random weights, so these show that the calls work and not how well it learns."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from inputs import pixels

import weedsight

WIDTH = 64


@pytest.fixture
def brief():
    shapes = {
        "embeddings.cls_token": [1, 1, WIDTH],
        "embeddings.position_embeddings": [1, 10, WIDTH],
        "encoder.layer.0.layer_scale1.lambda1": [WIDTH],
        "encoder.layer.0.layer_scale2.lambda1": [WIDTH],
    }
    block = {"norm1": [WIDTH], "norm2": [WIDTH], "mlp.fc1": [4 * WIDTH, WIDTH], "mlp.fc2": [WIDTH, 4 * WIDTH]}
    for name in "attention.query", "attention.key", "attention.value", "output.dense":
        block[f"attention.{name}"] = [WIDTH, WIDTH]
    layers = {f"encoder.layer.0.{name}": shape for name, shape in block.items()}
    layers |= {"layernorm": [WIDTH], "embeddings.patch_embeddings.projection": [WIDTH, 3, 14, 14]}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    header, values, random = {}, b"", np.random.default_rng(0)
    for name, shape in shapes.items():
        start, values = len(values), values + np.float32(random.uniform(-0.2, 0.2, shape)).tobytes()
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": [start, len(values)]}
    text = json.dumps(header).encode()
    Path("teacher.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + values)
    return {"crop": "leek", "teacher": "teacher.safetensors", "steps": 2, "threads": 1}


def taps_on(path):
    labels = {"treat": "weed", "spare": "crop"}
    plants = weedsight.load().segment(path, threshold=0.5).plants
    return [
        {**plant, "image": path.name, "label": labels[plant.verdict]}
        for plant in plants
        if plant.verdict in labels
    ]


def test_taps_on_arrays_make_a_model(photo, brief):
    taps, stages = taps_on(photo), set()
    report = weedsight.teach(
        {photo.name: pixels(photo)},
        "leek.onnx",
        taps=taps,
        on_progress=lambda _, stage: stages.add(stage),
        **brief,
    )
    assert report.pictures == 1
    assert 0 < report.crop_answers <= sum(tap["label"] == "crop" for tap in taps)
    assert 0 < report.weed_answers <= sum(tap["label"] == "weed" for tap in taps)
    assert len(stages) > 1
    assert weedsight.load("leek.onnx").segment(photo, crop="leek").plants


def test_ctrl_c_and_a_failing_callback_stop_it_without_a_model(photo, brief):
    pressed = []

    def press_ctrl_c(*_):
        if not pressed:
            pressed.append(os.kill(os.getpid(), signal.SIGINT))

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    for on_progress, kind in (press_ctrl_c, KeyboardInterrupt), (lambda *_: 1 / 0, ZeroDivisionError):
        with pytest.raises(kind):
            weedsight.teach(
                photo, "leek.onnx", taps=taps_on(photo), on_progress=on_progress, **brief | {"steps": 10**5}
            )
        assert not Path("leek.onnx").exists()
    signal.signal(signal.SIGINT, previous)


def test_what_cannot_be_taught_is_refused(photo, brief):
    for pictures, settings, kind, words in (
        (photo, {}, ValueError, "rows=True or taps"),
        (photo, {"taps": "missing.csv"}, OSError, "missing.csv"),
        ([pixels(photo)], {"rows": True}, TypeError, "dictionary"),
        (photo, {"rows": True, "crop": "a,b"}, ValueError, "cannot name a crop"),
    ):
        with pytest.raises(kind, match=words):
            weedsight.teach(pictures, "leek.onnx", **brief | settings)
