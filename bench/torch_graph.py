"""An ONNX graph as the PyTorch module that a person would have written for it."""

import torch
from torch import nn

from bench.onnx_graph import Graph, Node


class Function(nn.Module):
    """An operator without weights."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self.op = node.op

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return torch.cat(inputs, 1) if self.op == "Concat" else inputs[0] + inputs[1]


def make_layer(node: Node, constants: list[torch.Tensor]) -> nn.Module:
    get = node.attributes.get
    (stride_y, stride_x), pads, (dilation_y, dilation_x) = node.window()
    stride, padding, dilation = (stride_y, stride_x), (pads[0], pads[1]), (dilation_y, dilation_x)
    layer: nn.Module
    if node.op in ("Conv", "ConvTranspose"):
        groups, (first, second, height, width) = get("group", 1), constants[0].shape
        options = {"groups": groups, "bias": len(constants) > 1, "dilation": dilation}
        if node.op == "Conv":
            layer = nn.Conv2d(second * groups, first, (height, width), stride, padding, **options)
        else:
            extra = get("output_padding", 0)
            layer = nn.ConvTranspose2d(
                first, second * groups, (height, width), stride, padding, extra, **options
            )
    elif node.op == "BatchNormalization":
        layer = nn.BatchNorm2d(len(constants[0]), get("epsilon", 1e-5), 1 - get("momentum", 0.9))
    elif node.op == "Resize":
        mode = "bilinear" if get("mode") == b"linear" else "nearest"
        return nn.Upsample(scale_factor=tuple(constants[-1][2:].tolist()), mode=mode)
    elif node.op == "MaxPool":
        return nn.MaxPool2d(node.attributes["kernel_shape"], stride, padding, dilation)
    else:
        return (
            Function(node)
            if node.op in ("Add", "Concat")
            else {"Relu": nn.ReLU(), "Softmax": nn.Softmax(1)}[node.op]
        )
    # PyTorch keeps these in ONNX's order.
    layer.load_state_dict(dict(zip(layer.state_dict(), constants, strict=False)), strict=False)
    return layer


class Module(nn.Module):
    def __init__(self, graph: Graph, logits: bool = False) -> None:
        super().__init__()
        nodes = graph.nodes[:-1] if logits else graph.nodes
        self.input_name = graph.input
        self.wiring = [
            ([name for name in node.inputs if name not in graph.constants], node.output) for node in nodes
        ]
        self.layers = nn.ModuleList(
            make_layer(
                node, [torch.tensor(graph.constants[name]) for name in node.inputs if name in graph.constants]
            )
            for node in nodes
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        values = {self.input_name: image}
        for layer, (inputs, output) in zip(self.layers, self.wiring, strict=True):
            values[output] = layer(*[values[name] for name in inputs])
        return values[self.wiring[-1][1]]


def has_bf16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def channels_last(module: nn.Module) -> nn.Module:
    converted: nn.Module = module.to(memory_format=torch.channels_last)
    return converted
