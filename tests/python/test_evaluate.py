import os
import signal
import threading

import pytest
from inputs import program

import weedsight


def assert_same(scores, printed, *keys):
    for key in keys:
        assert scores[key] == pytest.approx(printed[key]), key


def test_masks_score_as_in_the_program(data):
    path = weedsight.MODELS / "field.onnx"
    printed = program("eval", path, data, "--crop", "soy")
    scores = weedsight.load(path).evaluate(data, crop="soy")
    assert_same(
        scores, printed, "weeds_found", "crops_harmed", "miou", "plant_iou", "weed_threshold", "synthetic"
    )
    assert list(scores.intervals.miou.values()) == pytest.approx(printed["intervals"]["miou"])
    assert scores.true_plants.weed == printed["weeds"] > 0


def test_boxes_score_as_in_the_program(data):
    path = weedsight.MODELS / "soy-detector.onnx"
    printed = program("eval", path, data, "--min-score", 0.05)
    scores = weedsight.load(path).evaluate(data, min_score=0.05)
    assert_same(scores, printed, "weeds_found", "crops_harmed", "map50", "map50_95", "min_score", "images")
    assert_same(scores.weed, printed["weed"], "plants", "ap50")
    assert [kind.name for kind in scores.species] == [
        kind["name"] for kind in printed["species"] if kind["known"]
    ]


def test_weights_score_as_in_the_program(lettuce):
    path = weedsight.MODELS / "lettuce-weight.onnx"
    model = weedsight.load(path)
    assert_same(model.evaluate(lettuce), program("eval", path, lettuce), "plants", "mape", "rmse_g", "bias")
    with pytest.raises(weedsight.ArgumentError, match="no weed threshold"):
        model.evaluate(lettuce, threshold=0.5)


def test_ctrl_c_stops_the_library(data, monkeypatch):
    """Holds the work back until Ctrl-C has been answered, and then sees that the library does none of it."""
    from weedsight import _scores

    outcomes = []
    wait = _scores.call_until_interrupted

    def press_ctrl_c_first(work, stop):
        stopped = threading.Event()

        def held_back():
            os.kill(os.getpid(), signal.SIGINT)
            stopped.wait()
            try:
                work()
            except weedsight.Error as error:
                outcomes.append(str(error))

        wait(held_back, lambda: (stop(), stopped.set()))

    monkeypatch.setattr(_scores, "call_until_interrupted", press_ctrl_c_first)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        weedsight.load().evaluate(data)
    signal.signal(signal.SIGINT, previous)
    assert outcomes == ["stopped on request"]
