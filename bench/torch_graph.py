"""An ONNX graph as the PyTorch module that a person would have written for it."""

from collections.abc import Callable

import torch
from torch import nn

from bench.onnx_graph import Graph, Node


class Function(nn.Module):
    """An operator without weights."""

    def __init__(self, function: Callable[..., torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.function(*inputs)


FUNCTIONS: dict[str, Callable[..., torch.Tensor]] = {
    "Add": torch.add,
    "Concat": lambda *parts: torch.cat(parts, 1),
    "Mul": torch.mul,
    "Relu": torch.relu,
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x: x.softmax(1),
    "Softplus": nn.functional.softplus,
    "Tanh": torch.tanh,
}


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
    elif node.op == "AveragePool":
        counts_padding = bool(get("count_include_pad"))
        return nn.AvgPool2d(
            node.attributes["kernel_shape"], stride, padding, count_include_pad=counts_padding
        )
    elif node.op == "LeakyRelu":
        return nn.LeakyReLU(node.attributes["alpha"])
    elif node.op == "Slice":
        channels = slice(int(constants[0][0]), int(constants[1][0]))
        return Function(lambda x: x[:, channels])
    else:
        return Function(FUNCTIONS[node.op])
    # PyTorch keeps these in ONNX's order.
    layer.load_state_dict(dict(zip(layer.state_dict(), constants, strict=False)), strict=False)
    return layer


class Module(nn.Module):
    def __init__(self, graph: Graph, logits: bool = False) -> None:
        super().__init__()
        nodes = graph.nodes[:-1] if logits else graph.nodes
        self.input_name = graph.input
        self.output_names = [nodes[-1].output] if logits else graph.outputs
        self.wiring = [
            ([name for name in node.inputs if name not in graph.constants], node.output) for node in nodes
        ]
        self.layers = nn.ModuleList(
            make_layer(
                node, [torch.tensor(graph.constants[name]) for name in node.inputs if name in graph.constants]
            )
            for node in nodes
        )

    def all_outputs(self, image: torch.Tensor) -> list[torch.Tensor]:
        values = {self.input_name: image}
        for layer, (inputs, output) in zip(self.layers, self.wiring, strict=True):
            values[output] = layer(*[values[name] for name in inputs])
        return [values[name] for name in self.output_names]

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.all_outputs(image)[0]


def segmentation_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    logs = logits.float().log_softmax(1)
    shares, axes = logs.exp(), (0, 2, 3)
    dice = (2 * (shares * targets).sum(axes) + 1) / ((shares**2 + targets**2).sum(axes) + 1)
    loss: torch.Tensor = 1 - dice.mean() - (targets * logs).sum(1).mean()
    return loss


def has_bf16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def channels_last(module: Module) -> Module:
    converted: Module = module.to(memory_format=torch.channels_last)
    return converted
