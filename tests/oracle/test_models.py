"""The files that Weedsight writes are valid ONNX, and mean the same to ONNX Runtime."""

import numpy as np
import onnx
import pytest
from oracle import assert_valid_and_equal, run_oracle, run_ours

from bench import inputs, program


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    program.command("generate", "--train", 6, "--val", 0, "--size", "320x240", "-o", folder)
    return folder / "train"


def pictures(data, count, width, height):
    paths = sorted((data / "images").iterdir())[:count]
    return np.concatenate([inputs.planar(inputs.read_picture(path, width, height)) for path in paths])


def assert_agree(fp32, int8, data):
    onnx.checker.check_model(int8, full_check=True)
    for values in pictures(data, 1, 320, 128), pictures(data, 2, 64, 96):
        assert_valid_and_equal(fp32, values, threads=2)
        # In a deep network, one sum that rounds the other way changes the rounding of all that follow. So
        # two runtimes differ by up to the quantisation noise, and must be equally close to the float answer.
        exact, ours, theirs = (
            run_oracle(fp32, values),
            run_ours(int8, values, threads=2),
            run_oracle(int8, values),
        )
        noise = np.abs(theirs - exact).mean()
        assert np.abs(ours - theirs).mean() < min(1.5 * noise, 0.02)
        assert np.abs(ours - exact).mean() < 1.5 * noise


@pytest.mark.parametrize("block", ["custom", "trivial"])
@pytest.mark.parametrize("widths", ["mod8", "plain"])
def test_trained_and_quantised_models(data, tmp_path, block, widths):
    trained, quantised = tmp_path / "float.onnx", tmp_path / "int8.onnx"
    network = ("--arch", "mobile", "--alpha", 0.3, "--block", block, "--widths", widths)
    program.command("train", "segment", data, *network, "--steps", 60, "--crop-size", 64, "-o", trained)
    program.command("quantize", trained, data, "-o", quantised)
    assert_agree(trained, quantised, data)


def test_shipped_models(data):
    assert_agree(program.ROOT / "models/field-float.onnx", program.ROOT / "models/field.onnx", data)
