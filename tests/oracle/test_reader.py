"""The ways in which other programs write ONNX: each gives the right answer or is refused by name."""

import numpy as np
import onnx
import pytest
from oracle import Builder, assert_valid_and_equal, run_ours

from bench.program import WeedsightError


@pytest.fixture
def net():
    return Builder([1, 3, 6, 8])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("opset", [11, 12, 13, 17, 19, 21, 23])
def test_opsets(net, path, opset):
    x = net.op("Conv", "x", net.normal(4, 3, 3, 3), "", auto_pad="VALID")
    x = net.op(
        "Resize",
        x,
        net.constant([]),
        net.constant([]) if opset < 13 else "",
        net.constant([1, 4, 8, 12], np.int64),
    )
    net.op("Softmax", net.op("Relu", x), axis=3)
    assert_valid_and_equal(net.save(path, opset), net.values())


def test_constant_nodes_typed_data_and_weights_listed_as_inputs(net, path):
    types = onnx.TensorProto
    stored = net.op(
        "Constant", value=onnx.helper.make_tensor("w", types.INT8, [2, 3, 1, 1], [-128, -1, 0, 1, 5, 127])
    )
    net.constants.append(onnx.helper.make_tensor("scale", types.FLOAT, [], [0.01]))
    x = net.op("Conv", "x", net.op("DequantizeLinear", stored, "scale"), net.op("Identity", net.normal(2)))
    x = net.op("Resize", x, "", net.op("Constant", value_floats=[2.0, 1.0]), axes=[3, -2])
    net.op("Resize", x, "", "", net.op("Constant", value_ints=[1, 2, 12, 16]))
    model = net.model(19)
    model.graph.input.append(onnx.helper.make_tensor_value_info("scale", types.FLOAT, []))
    onnx.save(model, path)
    assert_valid_and_equal(path, net.values())


def test_ceil_mode_starts_no_window_in_the_padding(net, path):
    net.op("MaxPool", "x", kernel_shape=[2, 3], strides=[2, 2], pads=[0, 0, 1, 0], ceil_mode=1)
    assert_valid_and_equal(net.save(path, 22), net.values())


def test_batch_norm_of_opset_7_may_say_that_it_is_spatial(net, path):
    net.op("BatchNormalization", "x", *(net.normal(3) for _ in range(3)), net.constant([1, 2, 3]), spatial=1)
    assert_valid_and_equal(net.save(path, 7), net.values())


def test_a_slice_may_have_steps_and_no_axes(net, path):
    starts, ends, steps = (net.constant(v, np.int64) for v in ([0, 2, 1], [1, -9, 6], [1, -1, 2]))
    net.op("Slice", "x", starts, ends, "", steps)
    assert_valid_and_equal(net.save(path), net.values())


REFUSED = {
    "more than 20000 operators": (17, lambda net: [net.op("Relu", "x") for _ in range(20001)]),
    "operator Gelu": (20, lambda net: net.op("Gelu", "x")),
    "operator If": (
        17,
        lambda net: net.op("If", "x", then_branch=onnx.GraphProto(), else_branch=onnx.GraphProto()),
    ),
    "domain com.microsoft": (17, lambda net: net.op("Relu", "x", domain="com.microsoft")),
    "attribute slope": (17, lambda net: net.op("Relu", "x", slope=0.1)),
    "opset 999": (999, lambda net: net.op("Relu", "x")),
    "Resize of opset 10": (10, lambda net: net.op("Resize", "x", net.constant([1, 1, 2, 2]))),
    "picks its own boxes": (17, lambda net: net.op("NonMaxSuppression", "x", "x")),
    "antialias": (18, lambda net: net.op("Resize", "x", "", net.constant([1, 1, 0.5, 0.5]), antialias=1)),
    "batch or channels": (17, lambda net: net.op("Resize", "x", "", net.constant([1, 2, 2, 2]))),
    "computed scales": (
        17,
        lambda net: net.op("Resize", "x", "", net.op("Relu", net.constant([1, 1, 2, 2]))),
    ),
    "int16": (17, lambda net: net.op("Add", "x", net.constant([1], np.int16))),
    "without axes": (19, lambda net: net.op("Pad", "x", net.constant([0] * 8, np.int64), mode="wrap")),
    "not a number": (17, lambda net: net.op("Add", "x", net.constant([np.nan]))),
    "'y' is used before": (17, lambda net: net.op("Add", "x", "y")),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(net, path, message):
    opset, add_nodes = REFUSED[message]
    add_nodes(net)
    with pytest.raises(WeedsightError, match=f"model.onnx: .*{message}"):
        run_ours(net.save(path, opset), net.values())


def test_an_older_softmax_over_several_axes_is_refused(net, path):
    net.op("Softmax", "x")
    with pytest.raises(WeedsightError, match="before opset 13"):
        run_ours(net.save(path, 12), net.values())


def test_external_data_is_read_from_the_models_own_folder(net, path):
    net.op("Conv", "x", net.normal(4, 3, 3, 3), net.normal(4))
    onnx.save(net.model(), path, save_as_external_data=True, size_threshold=0, location="weights")
    values = net.values()
    assert_valid_and_equal(path, values)
    (path.parent / "weights").write_bytes(b"cut")
    with pytest.raises(WeedsightError, match="weights, is truncated"):
        run_ours(path, values)
    path.write_bytes(path.read_bytes().replace(b"weights", b"../your"))
    with pytest.raises(WeedsightError, match="own folder"):
        run_ours(path, values)


@pytest.mark.parametrize("stored", [np.float16, np.float64])
def test_weights_of_other_widths(net, path, stored):
    weights = net.constant(net.random.normal(size=(4, 3, 3, 3)) * [1, 1e-3, 1e-6], stored)
    net.op("Conv", "x", net.op("Cast", weights, to=onnx.TensorProto.FLOAT))
    assert_valid_and_equal(net.save(path), net.values())


def test_a_converter_may_append_its_nodes(net, path):
    net.op("Sigmoid", net.op("Conv", net.op("Cast", "x", to=onnx.TensorProto.FLOAT), net.normal(4, 3, 3, 3)))
    values = net.values()
    wanted = run_ours(net.save(path), values)
    model = net.model()
    model.graph.node.append(model.graph.node.pop(0))
    onnx.save(model, path)
    np.testing.assert_array_equal(run_ours(path, values), wanted)


@pytest.mark.parametrize("then", ["Conv", "Relu"])
@pytest.mark.parametrize(("mode", "value"), [("constant", 0), ("constant", 0.5), ("edge", 0), ("reflect", 0)])
@pytest.mark.parametrize("pads", [[0, 0, 1, 2, 0, 0, 0, 3], [0, 0, -1, 2, 0, 0, 1, -2]])
def test_pads_that_the_graph_works_out(net, path, pads, mode, value, then):
    computed = net.op("Concat", net.constant(pads[:4], np.int64), net.constant(pads[4:], np.int64), axis=0)
    x = net.op("Pad", "x", computed, net.constant(value), mode=mode)
    net.op(then, x, net.normal(4, 3, 3, 3), pads=[1, 0, 0, 1]) if then == "Conv" else net.op(then, x)
    assert_valid_and_equal(net.save(path), net.values())


def test_a_mobile_networks_operators(net, path):
    x = net.op("Mul", net.op("Conv", "x", net.normal(8, 3, 3, 3), strides=[2, 2]), net.constant(8))
    x = net.op("Add", net.op("Clip", x, net.constant(0), net.constant(6)), net.op("HardSwish", x))
    x = net.op("Mul", x, net.op("HardSigmoid", net.op("ReduceMean", x, axes=[-1, -2]), alpha=0.05))
    sizes = net.op("Concat", net.op("Shape", x, end=2), net.op("Shape", "x", start=2), axis=0)
    net.op("Resize", x, "", "", sizes, mode="linear")
    assert_valid_and_equal(net.save(path), net.values())
