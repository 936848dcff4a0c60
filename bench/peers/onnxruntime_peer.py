import functools
import logging
import types
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from bench.bridge import Floats
from bench.inputs import cached, calibration
from bench.peers import Job, Network, Setting, make_input

SETTINGS = [Setting("fp32")] + [
    Setting("int8", own, byte_input) for own in (False, True) for byte_input in (False, True)
]


def quantize(
    source: Path, target: Path, inputs: Iterable[Floats], signed: bool = False, **options: Any
) -> None:
    """ONNX Runtime's own quantiser. Weights have 7 bits, because its AVX2 kernels saturate with 8."""
    import onnx
    from onnxruntime import quantization

    logging.disable(logging.WARNING)  # it advises preprocessing, which folding has done
    name = ort.InferenceSession(source).get_inputs()[0].name
    feeds = ({name: values} for values in inputs)
    quantization.quantize_static(
        onnx.load(source),  # given a path, it writes beside it, where another side may be doing the same
        target,
        types.SimpleNamespace(get_next=lambda: next(feeds, None)),
        activation_type=quantization.QuantType.QInt8 if signed else quantization.QuantType.QUInt8,
        **{"per_channel": True, "reduce_range": True} | options,
    )


def with_byte_input(source: Path, target: Path) -> None:
    """The optimiser cancels these nodes against the model's first Quantize and its own change of layout."""
    import onnx

    model = onnx.load(source)
    graph = model.graph
    nodes = [
        onnx.helper.make_node("Transpose", ["bytes"], ["planar_bytes"], perm=[0, 3, 1, 2]),
        onnx.helper.make_node(
            "DequantizeLinear", ["planar_bytes", "byte_scale", "byte_zero"], [graph.input[0].name]
        ),
    ]
    for node in reversed(nodes):
        graph.node.insert(0, node)
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(1 / 255, np.float32), "byte_scale"))
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(0, np.uint8), "byte_zero"))
    shape: list[str | int] = ["batch", "image_height", "image_width", 3]
    graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("bytes", onnx.TensorProto.UINT8, shape))
    onnx.save(model, target)


def model_file(setting: Setting, job: Job) -> Path:
    path = job.model.int8 if setting.precision == "int8" and not setting.own_quantiser else job.model.fp32
    if setting.own_quantiser:
        path = cached(path, "ort.onnx", lambda source, target: quantize(source, target, calibration()))
    return cached(path, "bytes.onnx", with_byte_input) if setting.byte_input else path


def open_network(setting: Setting, job: Job) -> Network:
    options = ort.SessionOptions()
    options.intra_op_num_threads = job.threads
    options.log_severity_level = 3
    for name, size in (("batch", 1), ("image_height", job.height), ("image_width", job.width)):
        options.add_free_dimension_override_by_name(name, size)
    session = ort.InferenceSession(model_file(setting, job), options, ["CPUExecutionProvider"])
    source, feed = make_input(setting, job)
    input_name = session.get_inputs()[0].name
    output = session.run(None, {input_name: source})[0]
    binding = session.io_binding()
    binding.bind_cpu_input(input_name, source)
    binding.bind_output(session.get_outputs()[0].name, "cpu", 0, np.float32, output.shape, output.ctypes.data)
    return Network(feed, functools.partial(session.run_with_iobinding, binding), lambda: output[0])
