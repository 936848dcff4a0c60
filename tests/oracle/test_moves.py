"""Chains of the operators that move values about, between convolutions, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from oracle import Builder, run_oracle, run_ours


def ints(net, values):
    return net.constant(values, np.int64)


def transpose(net, x, like):
    order = net.random.permutation(like.ndim).tolist()
    return net.op("Transpose", x, perm=order), like.transpose(order)


def reshape(net, x, like):
    sizes = net.random.permutation(like.shape).tolist()
    sizes = [*sizes[:-2], -1] if like.ndim > 2 and net.random.random() < 0.5 else [1, *sizes][-4:]
    sizes = sizes if like.ndim < 4 or -1 in sizes else [*sizes[:-1], -1]
    return net.op("Reshape", x, ints(net, sizes)), like.reshape(sizes)


def cut(net, x, like):
    axis, step = int(net.random.integers(like.ndim)), int(net.random.choice([1, 1, 2, -1, -3]))
    start = int(net.random.integers(-like.shape[axis], like.shape[axis]))
    bounds = (start, step * 2**40, axis, step)
    kept = np.arange(like.shape[axis])[start::step]
    return net.op("Slice", x, *(ints(net, [bound]) for bound in bounds)), like.take(kept, axis)


def combine(net, x, like):
    """With one of its own entries along an axis, which is then broadcast."""
    axis = int(net.random.integers(like.ndim))
    other = net.op("Add", net.op("Sigmoid", net.op("Gather", x, ints(net, [-1]), axis=axis)), net.constant(1))
    return net.op(str(net.random.choice(["Add", "Sub", "Mul", "Div"])), x, other), like


def multiply(net, x, like):
    columns = int(net.random.integers(1, 30))
    return net.op("MatMul", x, net.normal(like.shape[-1], columns)), np.empty((*like.shape[:-1], columns))


def convolve(net, x, like):
    if like.ndim < 4:
        return net.op("Unsqueeze", x, ints(net, [0])), like[None]
    y = net.op("Conv", x, net.normal(9, like.shape[1], 3, 3), pads=[1] * 4)
    return net.op("Concat", y, x, axis=1), np.empty((len(like), 9 + like.shape[1], *like.shape[2:]))


def softmax(net, x, like):
    return net.op("Softmax", x, axis=int(net.random.integers(like.ndim))), like


@pytest.mark.parametrize("seed", range(150))
def test_a_random_chain(tmp_path, seed):
    net = Builder([1 + seed % 2, 3, 5 + seed % 17, 4 + seed % 23], seed)
    x, like = convolve(net, "x", np.empty(net.shape))
    for _ in range(6):
        x, like = net.random.choice([transpose, reshape, cut, combine, multiply, convolve, softmax])(
            net, x, like
        )
    model, path, values = net.model(), tmp_path / "model.onnx", net.values()
    model.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(model, path)
    wanted = run_oracle(path, values)
    np.testing.assert_allclose(
        run_ours(path, values, threads=1 + seed % 3), wanted, 1e-4, 1e-4 * abs(wanted).max()
    )
