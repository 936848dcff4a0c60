"""The encoder of resnet-unet against ResNet-18 in PyTorch, with ImageNet's normalisation."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from oracle import run_ours
from torch.nn import functional

from bench import program

NORM = ("running_mean", "running_var", "weight", "bias")


def random_weights(width):
    random = np.random.default_rng(0)
    weights = {}

    def layer(conv, norm, outputs, inputs, kernel):
        shape = (outputs, inputs, kernel, kernel)
        weights[f"{conv}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for role, centre in zip(NORM, (0, 1, 1, 0), strict=True):
            weights[f"{norm}.{role}"] = centre + random.uniform(-0.4, 0.4, outputs)

    layer("conv1", "bn1", width, 3, 7)
    for stage in range(4):
        for block in range(2):
            name, outputs = f"layer{stage + 1}.{block}", width << stage
            inputs = outputs // 2 if stage and not block else outputs
            layer(f"{name}.conv1", f"{name}.bn1", outputs, inputs, 3)
            layer(f"{name}.conv2", f"{name}.bn2", outputs, outputs, 3)
            if inputs != outputs:
                layer(f"{name}.downsample.0", f"{name}.downsample.1", outputs, inputs, 1)
    return weights


def save(weights, path):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in weights.items():
        start, data = len(data), data + values.astype("<f4").tobytes()
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def load(path):
    data = path.read_bytes()
    start = 8 + struct.unpack_from("<Q", data)[0]
    return {
        name: torch.tensor(np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4")).view(
            entry["shape"]
        )
        for name, entry in json.loads(data[8:start]).items()
        if entry.get("dtype") == "F32"
    }


def resnet18(weights, x):
    def layer(x, conv, norm, stride):
        kernel = weights[f"{conv}.weight"]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, *(weights[f"{norm}.{role}"] for role in NORM))

    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
    x = functional.max_pool2d(layer((x - mean) / deviation, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for stage in range(4):
        for block in range(2):
            name, stride = f"layer{stage + 1}.{block}", 2 if stage and not block else 1
            change = layer(x, f"{name}.conv1", f"{name}.bn1", stride).relu()
            if stride > 1:
                x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            x = (x + layer(change, f"{name}.conv2", f"{name}.bn2", 1)).relu()
    return x


def assert_encoders_agree(encoder, folder):
    path = folder / "net.onnx"
    subprocess.run([program.BUILD / "tests" / "write_resnet_unet", encoder, path], check=True)
    model = onnx.load(path)
    deepest = next(node.input[0] for node in model.graph.node if node.op_type == "ConvTranspose")
    model.graph.output[0].CopyFrom(
        onnx.helper.make_tensor_value_info(deepest, onnx.TensorProto.FLOAT, [None] * 4)
    )
    onnx.save(model, path)
    image = np.random.default_rng(1).random((1, 3, 64, 96), np.float32)
    wanted = resnet18(load(encoder), torch.tensor(image)).numpy()
    assert wanted.max() > 0.1
    np.testing.assert_allclose(run_ours(path, image), wanted, rtol=1e-4, atol=1e-4)


def test_a_small_random_encoder_agrees(tmp_path):
    save(random_weights(8), tmp_path / "small.safetensors")
    assert_encoders_agree(tmp_path / "small.safetensors", tmp_path)


@pytest.mark.skipif(
    "WEEDSIGHT_RESNET18" not in os.environ, reason="WEEDSIGHT_RESNET18 names no safetensors file"
)
def test_the_published_encoder_agrees(tmp_path):
    assert_encoders_agree(Path(os.environ["WEEDSIGHT_RESNET18"]), tmp_path)
