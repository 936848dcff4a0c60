"""LiteRT with XNNPACK. Its converter needs TensorFlow, so this file writes what that would: channels last,
fused activations, and int8 throughout with per-channel weights."""

import json
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray

from bench.bridge import Bytes
from bench.inputs import cached, calibration
from bench.onnx_graph import Graph, Node, read_fused
from bench.peers import Job, Network, Setting, fill

SETTINGS = [Setting("fp32"), Setting("int8", own_quantiser=True, byte_input=True)]

Ranges = dict[str, list[float]]  # the least and greatest value of each tensor
TYPES = {
    "float32": schema.TensorType.FLOAT32,
    "int32": schema.TensorType.INT32,
    "int8": schema.TensorType.INT8,
}
FUSED, SAME_SCALE = ("Conv", "ConvTranspose", "Add"), ("Concat", "Resize")


class Writer:
    """A model in int8 if it is given ranges, and otherwise in fp32."""

    def __init__(self, graph: Graph, height: int, width: int, ranges: Ranges) -> None:
        self.graph, self.ranges = graph, ranges
        self.part = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.part], buffers=[schema.BufferT()]
        )
        self.numbers = {graph.input: self.activation(graph.input, [1, height, width, 3])}
        for node in graph.nodes:
            self.numbers[node.output] = self.translate(node)

    def tensor(self, shape: Any, kind: str, scale: Any = None, zero: int = 0, axis: int = 0) -> int:
        tensor = schema.TensorT(shape=list(shape), type=TYPES[kind])
        if scale is not None:
            scales = np.ravel(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[zero] * len(scales), quantizedDimension=axis
            )
        self.part.tensors.append(tensor)
        return len(self.part.tensors) - 1

    def constant(self, values: NDArray[Any], scale: Any = None, axis: int = 0) -> int:
        number = self.tensor(values.shape, values.dtype.name, scale, axis=axis)
        self.part.tensors[number].buffer = len(self.model.buffers)
        self.model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return number

    def scale(self, name: str) -> float:
        low, high = self.ranges[name]
        return (high - low) / 255

    def activation(self, name: str, shape: list[int]) -> int:
        if name not in self.ranges:
            return self.tensor(shape, "float32")
        return self.tensor(
            shape, "int8", self.scale(name), -128 - round(self.ranges[name][0] / self.scale(name))
        )

    def add(self, op: str, inputs: list[int], output: int, options: Any = None) -> int:
        code = getattr(schema.BuiltinOperator, op)
        operator = schema.OperatorT(
            opcodeIndex=len(self.model.operatorCodes), inputs=inputs, outputs=[output]
        )
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.model.operatorCodes.append(schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code))
        self.part.operators.append(operator)
        return output

    def parameters(self, node: Node, weights: NDArray[Any], axis: int) -> list[int]:
        bias = self.graph.constants[node.inputs[2]] if node.inputs[2:] else np.zeros(weights.shape[axis])
        if not self.ranges:
            return [self.constant(weights), self.constant(bias.astype(np.float32))]
        others = tuple({0, 1, 2, 3} - {axis})
        scales = np.maximum(np.abs(weights).max(axis=others, keepdims=True), 1e-3) / 127
        bias_scales = scales.ravel() * self.scale(node.inputs[0])
        return [
            self.constant(np.round(weights / scales).astype(np.int8), scales, axis),
            self.constant(np.round(bias / bias_scales).astype(np.int32), bias_scales),
        ]

    def convolution(self, node: Node, source: int, shape: list[int]) -> int:
        weights = self.graph.constants[node.inputs[1]]
        strides, pads, dilations = node.window()
        common = {"strideH": strides[0], "strideW": strides[1], "padding": schema.Padding.VALID}
        common["fusedActivationFunction"] = node.attributes.get("relu", 0)
        if node.op == "ConvTranspose":
            shape = [1, shape[1] * strides[0], shape[2] * strides[1], weights.shape[1]]
            kernel, bias = self.parameters(node, weights.transpose(1, 2, 3, 0), 0)
            inputs = [self.constant(np.array(shape, np.int32)), kernel, source, bias]
            options = schema.TransposeConvOptionsT(**common)
            return self.add("TRANSPOSE_CONV", inputs, self.activation(node.output, shape), options)
        padded = [1, *(shape[1 + i] + pads[i] + pads[2 + i] for i in (0, 1)), shape[3]]
        if strides == [1, 1] and any(pads):
            common["padding"] = schema.Padding.SAME
        elif any(pads):  # XNNPACK folds this into the convolution
            margins = self.constant(np.array([[0, 0], pads[::2], pads[1::2], [0, 0]], np.int32))
            source = self.add("PAD", [source, margins], self.activation(node.inputs[0], padded))
        sides = [
            (padded[1 + i] - dilations[i] * (weights.shape[2 + i] - 1) - 1) // strides[i] + 1 for i in (0, 1)
        ]
        output = self.activation(node.output, [1, *sides, len(weights)])
        common |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
        if node.attributes.get("group", 1) > 1:
            inputs = [source, *self.parameters(node, weights.transpose(1, 2, 3, 0), 3)]
            options = schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **common)
            return self.add("DEPTHWISE_CONV_2D", inputs, output, options)
        inputs = [source, *self.parameters(node, weights.transpose(0, 2, 3, 1), 0)]
        return self.add("CONV_2D", inputs, output, schema.Conv2DOptionsT(**common))

    def translate(self, node: Node) -> int:
        inputs = [self.numbers[name] for name in node.inputs if name in self.numbers]
        shape = list(self.part.tensors[inputs[0]].shape)
        if node.op.startswith("Conv"):
            return self.convolution(node, inputs[0], shape)
        if node.op == "Softmax":  # XNNPACK has it only in float
            if self.ranges:
                inputs = [self.add("DEQUANTIZE", inputs, self.tensor(shape, "float32"))]
            return self.add("SOFTMAX", inputs, self.tensor(shape, "float32"), schema.SoftmaxOptionsT(beta=1))
        if node.op == "Resize":
            factors = self.graph.constants[node.inputs[-1]]
            shape[1:3] = (round(shape[1 + i] * factors[2 + i]) for i in (0, 1))
            inputs.append(self.constant(np.array(shape[1:3], np.int32)))
            op, options = "RESIZE_NEAREST_NEIGHBOR", schema.ResizeNearestNeighborOptionsT()
            if node.attributes["mode"] == b"linear":
                op, options = "RESIZE_BILINEAR", schema.ResizeBilinearOptionsT(halfPixelCenters=True)
        elif node.op == "Concat":
            shape[3] = sum(self.part.tensors[number].shape[3] for number in inputs)
            op, options = "CONCATENATION", schema.ConcatenationOptionsT(axis=3)
        elif node.op == "Add":
            op, options = "ADD", schema.AddOptionsT(fusedActivationFunction=node.attributes.get("relu", 0))
        else:
            op, options = {"Relu": "RELU"}[node.op], None
        return self.add(op, inputs, self.activation(node.output, shape), options)

    def open(self, outputs: list[str], threads: int) -> Any:
        self.part.inputs, self.part.outputs = [0], [self.numbers[name] for name in outputs]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        interpreter = Interpreter(model_content=bytes(builder.Output()), num_threads=threads)
        interpreter.allocate_tensors()
        return interpreter


def calibrate(source: Path, target: Path) -> None:
    graph, images = read_fused(source, FUSED), calibration()
    ranges = {node.output: [0.0, 1e-3] for node in graph.nodes}
    writer = Writer(graph, images[0].shape[2], images[0].shape[3], {})
    interpreter = writer.open(list(ranges), 1)
    for image in images:
        interpreter.set_tensor(0, image.transpose(0, 2, 3, 1))
        interpreter.invoke()
        for name, (low, high) in ranges.items():
            values = interpreter.get_tensor(writer.numbers[name])
            ranges[name] = [min(low, float(values.min())), max(high, float(values.max()))]
    ranges[graph.input] = [0, 1]
    tied = [[*filter(ranges.get, node.inputs), node.output] for node in graph.nodes if node.op in SAME_SCALE]
    for names in tied * len(tied):
        values = [value for name in names for value in ranges[name]]
        ranges |= {name: [min(values), max(values)] for name in names}
    target.write_text(json.dumps(ranges))


def open_network(setting: Setting, job: Job) -> Network:
    graph, ranges = read_fused(job.model.fp32, FUSED), {}
    if setting.own_quantiser:
        ranges = json.loads(cached(job.model.fp32, "litert.json", calibrate).read_text())
    writer = Writer(graph, job.height, job.width, ranges)
    interpreter = writer.open(graph.outputs[:1], job.threads)
    source, result = interpreter.tensor(0), writer.numbers[graph.outputs[0]]

    def feed(rgb: Bytes) -> None:
        if ranges:
            np.bitwise_xor(rgb, 128, out=source().view(np.uint8)[0])
        else:
            fill(source().transpose(0, 3, 1, 2), rgb)

    return Network(feed, interpreter.invoke, lambda: interpreter.get_tensor(result)[0].transpose(2, 0, 1))
