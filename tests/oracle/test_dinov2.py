"""DINOv2-small, with the published weights, against the transformers library. Both download them."""

import numpy as np
import onnx
import pytest
import torch
from oracle import run_oracle, run_ours

from bench import bridge, dinov2, inputs, program


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    path = tmp_path_factory.mktemp("dinov2") / "dinov2.onnx"
    bridge.write_dinov2(path)
    return path


@pytest.fixture(scope="module")
def theirs():
    return dinov2.torch_network()


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / "field"
    program.command("generate", "--train", 2, "--val", 1, "-o", folder)
    paths = sorted((folder / "train" / "images").iterdir())
    return lambda width, height, count: np.concatenate(
        [inputs.planar(inputs.read_picture(path, width, height)) for path in paths[:count]]
    )


# The stored positions are 37x37: the first size stretches them one way and shrinks them the other.
@pytest.mark.parametrize(
    ("width", "height", "count"), [(644, 476, 1), (518, 518, 1), (98, 224, 2), (14, 14, 1)]
)
def test_every_patch_agrees_with_pytorch(ours, theirs, pictures, width, height, count):
    image = pictures(width, height, count)
    wanted = theirs(torch.from_numpy(image)).numpy()
    features = run_ours(ours, image, threads=2)
    assert features.shape == (count, 384, height // 14, width // 14)
    assert dinov2.worst_cosine(features, wanted) >= 0.999
    np.testing.assert_allclose(features, wanted, atol=5e-3)
    assert dinov2.worst_cosine(run_ours(ours, image, threads=2, bf16=True), wanted) >= 0.98


def test_the_file_is_standard_onnx(ours, pictures):
    onnx.checker.check_model(ours, full_check=True)
    image = pictures(126, 70, 2)
    np.testing.assert_allclose(run_oracle(ours, image), run_ours(ours, image), atol=5e-3)
