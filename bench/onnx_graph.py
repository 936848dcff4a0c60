"""A float ONNX file as plain Python values, for the peers that cannot read one."""

import collections
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from bench.bridge import Floats


@dataclass
class Node:
    op: str
    inputs: list[str]
    output: str
    attributes: dict[str, Any]

    def window(self) -> tuple[list[int], list[int], list[int]]:
        """Strides, pads and dilations."""
        get = self.attributes.get
        return get("strides", [1, 1]), get("pads", [0] * 4), get("dilations", [1, 1])


@dataclass
class Graph:
    input: str
    outputs: list[str]
    nodes: list[Node]
    constants: dict[str, Floats]


def read(path: Path) -> Graph:
    graph = onnx.load(path).graph
    nodes = [
        Node(
            node.op_type,
            [name for name in node.input if name],
            node.output[0],
            {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute},
        )
        for node in graph.node
    ]
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    return Graph(graph.input[0].name, [output.name for output in graph.output], nodes, constants)


def keep_first_output(source: Path, target: Path) -> None:
    """Drops the heads for named crops, and what only they need."""
    model = onnx.load(source)
    graph = model.graph
    del graph.output[1:]
    needed = {graph.output[0].name}
    for node in reversed(list(graph.node)):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            graph.node.remove(node)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in needed]:
        graph.initializer.remove(tensor)
    onnx.save(model, target)


def readers(graph: Graph) -> dict[str, list[Node]]:
    found = collections.defaultdict(list)
    for node in graph.nodes:
        for name in node.inputs:
            found[name].append(node)
    return found


def read_fused(path: Path, ops: tuple[str, ...] = ("Conv", "ConvTranspose")) -> Graph:
    """A Relu after one of `ops` becomes its attribute "relu"."""
    graph = read(path)
    after = readers(graph)
    for node in [node for node in graph.nodes if node.op in ops]:
        if [reader.op for reader in after[node.output]] == ["Relu"]:
            graph.nodes.remove(relu := after[node.output][0])
            node.output, node.attributes["relu"] = relu.output, 1
    return graph
