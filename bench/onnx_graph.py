"""A float ONNX file as plain Python values, for the peers that cannot read one."""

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
