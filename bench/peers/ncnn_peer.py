"""ncnn's wheel has neither its optimiser nor its quantiser, so this file writes what they would: fused
activations, per-channel int8 weights, and int8 kept between one convolution and the next."""

import json
import tempfile
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from bench.bridge import Floats
from bench.inputs import cached, calibration
from bench.onnx_graph import Graph, Node, read_fused, readers
from bench.peers import Job, Network, Setting, make_input

# fp16 and bf16 allow that storage where ncnn has it for the processor.
SETTINGS = [Setting("fp32"), Setting("fp16"), Setting("bf16"), Setting("int8", own_quantiser=True)]

Layer = tuple[str, dict[int, Any], list[Any]]  # type, numbered parameters, weights


def convolution(node: Node, graph: Graph, scales: dict[str, float]) -> Layer:
    weights, *bias = (graph.constants[name] for name in node.inputs[1:])
    strides, pads, dilations = node.window()
    groups = node.attributes.get("group", 1)
    kind = "Convolution"
    if node.op == "ConvTranspose":
        kind, weights = "Deconvolution", weights.transpose(1, 0, 2, 3)
    params = {0: len(weights), 1: weights.shape[3], 11: weights.shape[2], 2: dilations[1], 12: dilations[0]}
    params |= {3: strides[1], 13: strides[0], 4: pads[1], 14: pads[0], 15: pads[3], 16: pads[2]}
    params |= {5: len(bias), 6: weights.size, 7: groups, 9: node.attributes.get("relu", 0)}
    blobs = [0, weights, *bias]  # the 0 tags the weights as float
    if scales and node.op == "Conv":
        largest = np.abs(weights).reshape(groups if groups > 1 else len(weights), -1).max(axis=1)
        blobs += [127 / np.maximum(largest, 1e-12), scales[node.inputs[0]]]
        params[8] = 1
        if {reader.op for reader in readers(graph)[node.output]} == {"Conv"}:
            blobs.append(scales[node.output])
            params[8] = 101
    return kind + "DepthWise" * (groups > 1), params, blobs


def translate(node: Node, graph: Graph, scales: dict[str, float]) -> Layer:
    if node.op.startswith("Conv"):
        return convolution(node, graph, scales)
    if node.op == "BatchNormalization":
        scale, bias, mean, variance = (graph.constants[name] for name in node.inputs[1:])
        return (
            "BatchNorm",
            {0: len(scale), 1: f"{node.attributes['epsilon']:e}"},
            [scale, mean, variance, bias],
        )
    if node.op == "Resize":
        factors = graph.constants[node.inputs[-1]]
        mode = 2 if node.attributes["mode"] == b"linear" else 1
        return "Interp", {0: mode, 1: f"{factors[2]:e}", 2: f"{factors[3]:e}"}, []
    if node.op == "MaxPool":
        kernel, (strides, pads, _) = node.attributes["kernel_shape"], node.window()
        return (
            "Pooling",
            {1: kernel[1], 11: kernel[0], 2: strides[1], 12: strides[0], 3: pads[1], 13: pads[0], 5: 1},
            [],
        )
    kind = {"Add": "BinaryOp", "Concat": "Concat", "Relu": "ReLU", "Softmax": "Softmax"}[node.op]
    return kind, {1: 1} if kind == "Softmax" else {}, []


def write_files(graph: Graph, scales: dict[str, float], folder: Path) -> None:
    lines: list[str] = []
    copies: dict[str, list[str]] = {}  # each of a blob's readers needs its own
    after = readers(graph)

    def add(kind: str, inputs: list[str], outputs: list[str], params: dict[int, Any]) -> None:
        settings = (f"{key}={value}" for key, value in params.items())
        lines.append(
            " ".join([f"{kind} layer{len(lines)} {len(inputs)} {len(outputs)}", *inputs, *outputs, *settings])
        )

    def produce(kind: str, inputs: list[str], output: str, params: dict[int, Any]) -> None:
        add(kind, inputs, [output], params)
        copies[output] = [output]
        if len(after[output]) > 1:
            copies[output] = [f"{output}#{i}" for i in range(len(after[output]))]
            add("Split", [output], copies[output], {})

    produce("Input", [], graph.input, {})
    with open(folder / "bin", "wb") as weights:
        for node in graph.nodes:
            kind, params, blobs = translate(node, graph, scales)
            produce(kind, [copies[name].pop() for name in node.inputs if name in copies], node.output, params)
            weights.writelines(np.asarray(blob, np.float32).tobytes() for blob in blobs)
    blob_count = sum(int(line.split()[3]) for line in lines)
    (folder / "param").write_text("\n".join(["7767517", f"{len(lines)} {blob_count}", *lines, ""]))


def load(graph: Graph, precision: str, threads: int, scales: dict[str, float]) -> Any:
    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_bf16_storage = precision == "bf16"
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = precision in (
        "fp16",
        "int8",
    )
    with tempfile.TemporaryDirectory() as folder:
        write_files(graph, scales, Path(folder))
        if net.load_param(f"{folder}/param") or net.load_model(f"{folder}/bin"):
            raise RuntimeError("ncnn refused the converted model")
    return net


def calibrate(source: Path, target: Path) -> None:
    graph = read_fused(source)
    net = load(graph, "fp32", 1, {})
    net.opt.lightmode = False
    largest = {node.inputs[0]: 1e-12 for node in graph.nodes if node.op == "Conv"}
    for image in calibration():
        extractor = net.create_extractor()
        extractor.input(graph.input, ncnn.Mat(image[0]).clone())
        for name, so_far in largest.items():
            largest[name] = max(so_far, float(np.abs(np.array(extractor.extract(name)[1])).max()))
    target.write_text(json.dumps({name: 127 / value for name, value in largest.items()}))


def open_network(setting: Setting, job: Job) -> Network:
    graph, scales = read_fused(job.model.fp32), {}
    if setting.own_quantiser:
        scales = json.loads(cached(job.model.fp32, "ncnn.json", calibrate).read_text())
    net = load(graph, setting.precision, job.threads, scales)
    source, feed = make_input(setting, job)
    image = ncnn.Mat(source[0])
    outputs: list[Floats] = []

    def run() -> None:
        extractor = net.create_extractor()
        extractor.input(graph.input, image)
        outputs[:] = [extractor.extract(graph.outputs[0])[1]]

    return Network(feed, run, lambda: np.array(outputs[0]))
