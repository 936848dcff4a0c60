"""Eager mode: torch.compile takes most of a minute for each model and size."""

import torch

from bench import onnx_graph, torch_graph
from bench.peers import Job, Network, Setting
from bench.race import Unavailable

SETTINGS = [Setting("fp32"), Setting("bf16")]


def open_network(setting: Setting, job: Job) -> Network:
    if setting.precision == "bf16" and not torch_graph.has_bf16():
        raise Unavailable
    torch.set_num_threads(job.threads)
    torch.set_grad_enabled(False)
    dtype = torch.bfloat16 if setting.precision == "bf16" else torch.float32
    source = torch.zeros(job.shape, dtype=dtype).contiguous(memory_format=torch.channels_last)
    module = torch_graph.channels_last(torch_graph.Module(onnx_graph.read(job.model.fp32))).to(dtype).eval()
    outputs: list[torch.Tensor] = []

    def run() -> None:
        outputs[:] = [module(source)]

    return Network(
        lambda rgb: source[0].copy_(torch.from_numpy(rgb).permute(2, 0, 1) / 255),
        run,
        lambda: outputs[0][0].float().numpy(),
    )
