"""Each runtime behind one interface. A peer's module has SETTINGS and open_network(setting, job)."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np

from bench.bridge import Bytes, Floats
from bench.inputs import Model

# Name: its module here, and the package that it needs.
PEERS = {
    "Weedsight": ("weedsight_peer", "numpy"),
    "ONNX Runtime": ("onnxruntime_peer", "onnxruntime"),
    "OpenVINO": ("openvino_peer", "openvino"),
    "ncnn": ("ncnn_peer", "ncnn"),
    "LiteRT": ("litert_peer", "ai_edge_litert"),
    "PyTorch": ("torch_peer", "torch"),
    "OpenCV": ("opencv_peer", "cv2"),
}


def count_threads(threads: int) -> str:
    return f"{threads} thread{'s' * (threads > 1)}"


@dataclass(frozen=True)
class Job:
    model: Model
    width: int
    height: int
    threads: int

    def __str__(self) -> str:
        return f"{self.model.name} {self.width}x{self.height}, {count_threads(self.threads)}"

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return 1, 3, self.height, self.width


@dataclass(frozen=True)
class Setting:
    precision: str
    own_quantiser: bool = False  # otherwise int8 is Weedsight's QDQ file
    byte_input: bool = False  # interleaved bytes in place of planar floats
    option: str = ""

    def __str__(self) -> str:
        notes = ("own quantiser" * self.own_quantiser, "byte input" * self.byte_input, self.option)
        return ", ".join(filter(None, (self.precision, *notes)))


@dataclass
class Network:
    feed: Callable[[Bytes], object]  # RGB [H, W, 3]
    run: Callable[[], object]
    read: Callable[[], Floats]  # [classes, h, w]


def installed() -> list[str]:
    return [name for name, (_, package) in PEERS.items() if importlib.util.find_spec(package)]


def version(peer: str) -> str:
    return str(importlib.import_module(PEERS[peer][1]).__version__).split("-")[0]


def module_name(peer: str) -> str:
    return f"{__name__}.{PEERS[peer][0]}"


def module(peer: str) -> ModuleType:
    return importlib.import_module(module_name(peer))


def settings(peer: str) -> list[Setting]:
    return list(module(peer).SETTINGS)


def open_network(peer: str, setting: Setting, job: Job) -> Network:
    if peer != "Weedsight":
        job = replace(job, model=job.model.with_one_head())
    network: Network = module(peer).open_network(setting, job)
    return network


def fill(target: Bytes | Floats, rgb: Bytes) -> None:
    """Writes a picture into an input of either kind."""
    if target.dtype == np.uint8:
        target[0] = rgb
    else:
        np.multiply(rgb.transpose(2, 0, 1), np.float32(1 / 255), out=target[0])


def make_input(setting: Setting, job: Job) -> tuple[Bytes | Floats, Callable[[Bytes], None]]:
    """An input buffer, and the function that feeds it."""
    buffer: Bytes | Floats = np.zeros(job.shape, np.float32)
    if setting.byte_input:
        buffer = np.zeros((1, job.height, job.width, 3), np.uint8)
    return buffer, functools.partial(fill, buffer)
