"""Random graphs of the supported operators, and their quantised forms, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from oracle import Builder, assert_valid_and_equal, run_oracle, run_ours

from bench import bridge
from bench.peers.onnxruntime_peer import quantize


class RandomGraph(Builder):
    """Each method adds a layer to the tensor x, whose shape is [N, C, H, W]."""

    def __init__(self, seed):
        sizes = np.random.default_rng([seed, 1]).integers([1, 1, 5, 5], [3, 20, 30, 45])
        super().__init__(sizes.tolist(), seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def pair(self, low, high):
        first = int(self.random.integers(low, high + 1))
        return [first, self.pick(first, first, int(self.random.integers(low, high + 1)))]

    def channels_and_groups(self, channels):
        groups = self.pick(1, 1, channels, self.pick(*(g for g in range(1, 5) if channels % g == 0)))
        return self.pick(1, 1, 2) if groups > 4 else int(self.random.integers(1, 24 // groups)), groups

    def padding(self, kernel):
        if self.random.random() < 0.2:
            return {"auto_pad": self.pick("SAME_UPPER", "SAME_LOWER")}
        pads = self.pick([k // 2 for k in kernel * 2], [int(self.random.integers(k)) for k in kernel * 2])
        return {"pads": pads}

    def bias(self, channels):
        return self.pick((), (self.normal(channels),))

    def conv(self, x, shape):
        each, groups = self.channels_and_groups(shape[1])
        kernel = [min(k, *shape[2:]) for k in self.pick([1, 1], [3, 3], self.pair(1, 5))]
        window = self.padding(kernel) | {"strides": self.pick([1, 1], [2, 2], self.pair(1, 3))}
        if "pads" in window and 3 * max(kernel) <= min(shape[2:]):
            window["dilations"] = self.pick([1, 1], self.pair(1, 3))
        weights = self.normal(each * groups, shape[1] // groups, *kernel)
        return self.op("Conv", x, weights, *self.bias(each * groups), group=groups, **window)

    def conv_transpose(self, x, shape):
        each, groups = self.channels_and_groups(shape[1])
        strides, kernel = self.pair(1, 2), self.pair(2, 4)
        window = self.padding(kernel) if min(shape[2:]) > 4 else {}
        if "pads" in window:
            window |= {"output_padding": [self.pick(0, s - 1) for s in strides], "dilations": self.pair(1, 2)}
        weights = self.normal(shape[1], each, *kernel)
        return self.op(
            "ConvTranspose", x, weights, *self.bias(each * groups), group=groups, strides=strides, **window
        )

    def max_pool(self, x, shape):
        kernel = [min(k, *shape[2:]) for k in self.pair(2, 3)]
        window = self.padding(kernel) | {"strides": [min(s, *kernel) for s in self.pair(1, 2)]}
        # Before opset 22 the checker counts a window that starts in the padding, which no runtime does.
        if "pads" in window and max(window["pads"]) + max(window["strides"]) <= min(kernel):
            window["ceil_mode"] = self.pick(0, 1)
        return self.op("MaxPool", x, kernel_shape=kernel, **window)

    def resize(self, x, shape):
        # Nearest takes only scales that floats hold exactly, or rounding errors would decide the ties.
        mode = self.pick("nearest", "linear")
        scales = [self.pick(2, 2, 1, 0.5 if size > 3 and size % 2 == 0 else 4) for size in shape[2:]]
        size = ["", self.constant([1, 1, *scales])]
        transforms = ["half_pixel", "pytorch_half_pixel", "asymmetric"]
        if mode == "linear":
            size = self.pick(size, ["", "", self.constant([*shape[:2], *self.pair(1, 30)], np.int64)])
            transforms.append("align_corners")
        rounding = self.pick("round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
        transform = self.pick(*transforms)
        return self.op(
            "Resize", x, *size, mode=mode, nearest_mode=rounding, coordinate_transformation_mode=transform
        )

    def batch_norm(self, x, shape):
        variance = self.constant(self.random.uniform(0.5, 2, shape[1]))
        return self.op("BatchNormalization", x, *(self.normal(shape[1]) for _ in range(3)), variance)

    def relu(self, x, shape):
        return self.op(self.pick("Relu", "Relu", "Identity"), x)

    def softmax(self, x, shape):
        return self.op("Softmax", x, axis=self.pick(1, 1, 0, 2, -1))

    def separable(self, x, shape):
        x = self.op("Conv", x, self.normal(shape[1], 1, 3, 3), group=shape[1], pads=[1] * 4)
        return self.op(
            "Relu", self.op("Conv", x, self.normal(shape[1], shape[1], 1, 1), self.normal(shape[1]))
        )

    def residual(self, x, shape):
        return self.op("Add", x, self.pick(x, self.separable(x, shape)))

    def broadcast(self, x, shape):
        return self.op("Add", self.normal(*(self.pick(1, size) for size in shape[self.pick(0, 1, 3) :])), x)

    def join(self, x, shape):
        branch = self.separable(x, shape)
        return self.op(
            "Concat", *self.pick((x, branch), (branch, x, branch)), axis=self.pick(1, 1, 1, 0, 2, 3)
        )

    def grow(self, layers):
        x, shape = "x", self.shape
        for layer in layers:
            x = layer(self, x, shape)
            inferred = onnx.shape_inference.infer_shapes(self.model(), strict_mode=True)
            shape = [dim.dim_value for dim in inferred.graph.output[0].type.tensor_type.shape.dim]
            if np.prod(shape) > 50_000:
                break


G = RandomGraph
INT8_LAYERS = [
    G.conv,
    G.conv,
    G.conv_transpose,
    G.max_pool,
    G.resize,
    G.relu,
    G.separable,
    G.residual,
    G.join,
]
LAYERS = [*INT8_LAYERS, G.batch_norm, G.softmax, G.broadcast]


@pytest.mark.parametrize("seed", range(300))
def test_float_graphs_agree_before_and_after_a_round_trip(seed, tmp_path):
    graph = RandomGraph(seed)
    graph.grow([graph.pick(*LAYERS) for _ in range(5)])
    path, values = graph.save(tmp_path / "made.onnx"), graph.values()
    assert_valid_and_equal(path, values, backend=bridge.Backend.NATIVE, threads=1 + seed % 3)
    assert_valid_and_equal(path, values, backend=bridge.Backend.DNNL, threads=1 + seed % 4)
    bridge.rewrite(path, tmp_path / "ours.onnx", fold=True)
    onnx.checker.check_model(tmp_path / "ours.onnx", full_check=True)
    np.testing.assert_allclose(
        run_oracle(tmp_path / "ours.onnx", values), run_oracle(path, values), 1e-4, 1e-4
    )


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("signed", [False, True], ids=["u8", "s8"])
@pytest.mark.parametrize("per_channel", [False, True], ids=["per-tensor", "per-channel"])
@pytest.mark.parametrize("reduce_range", [False, True], ids=["8-bit", "7-bit"])
def test_files_from_its_quantiser_agree_within_steps(seed, signed, per_channel, reduce_range, tmp_path):
    graph = RandomGraph(seed)
    graph.grow([G.conv, *(graph.pick(*INT8_LAYERS) for _ in range(3)), G.conv])
    path, values = tmp_path / "int8.onnx", graph.values()
    quantize(
        graph.save(tmp_path / "float.onnx"),
        path,
        [values],
        signed,
        per_channel=per_channel,
        reduce_range=reduce_range,
    )
    model = onnx.load(path).graph
    (last,) = (node for node in model.node if node.output[0] == model.output[0].name)
    (step,) = (
        onnx.numpy_helper.to_array(scale) for scale in model.initializer if scale.name == last.input[1]
    )

    # A value on the edge between two levels may round either way, and the next layers spread that.
    want = run_oracle(path, values)
    steps = np.abs(run_ours(path, values, threads=1 + seed % 2) - want) / step
    assert steps.max() <= 3.01
    assert steps.mean() <= 0.25

    bridge.rewrite(path, tmp_path / "ours.onnx")
    onnx.checker.check_model(tmp_path / "ours.onnx", full_check=True)
    np.testing.assert_array_equal(run_oracle(tmp_path / "ours.onnx", values), want)
