"""DINOv2-small on one picture, from pixels to patch features, beside PyTorch, ONNX Runtime and OpenVINO.

    python -m bench.dinov2

PyTorch runs the transformers library's model in eager mode. The other two run PyTorch's export of it.
The first run downloads the weights.
"""

import argparse
import functools
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from bench import bridge, inputs, peers
from bench.__main__ import size
from bench.bridge import Floats
from bench.inputs import Model
from bench.network import prepare
from bench.peers import Job, Setting
from bench.race import Side, Unavailable, Work, agreeing, race
from bench.report import Report, fastest

PATCH = 14
LEAST_COSINE = {"fp32": 0.999, "bf16": 0.9}  # loose in bf16, so that rougher peers still enter


def torch_network(precision: str = "fp32") -> Any:
    """Takes and gives what ws_dinov2_build's network does."""
    import torch
    import transformers

    class Features(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            dtype = torch.bfloat16 if precision == "bf16" else torch.float32
            self.model = transformers.Dinov2Model.from_pretrained("facebook/dinov2-small", dtype=dtype)

        def forward(self, image: torch.Tensor) -> torch.Tensor:
            mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)
            tokens = self.model(((image - mean) / deviation).to(self.model.dtype)).last_hidden_state
            grid = image.shape[2] // PATCH, image.shape[3] // PATCH
            return tokens[:, 1:].transpose(1, 2).reshape(image.shape[0], -1, *grid).float()

    transformers.logging.disable_progress_bar()
    return Features().eval().requires_grad_(False)


def worst_cosine(features: Floats, reference: Floats) -> float:
    """Of any patch. The channels are the third axis from the end."""
    lengths = np.linalg.norm(features, axis=-3) * np.linalg.norm(reference, axis=-3)
    return float(((features * reference).sum(-3) / lengths).min())


def export(job: Job, path: Path) -> None:
    import torch

    with warnings.catch_warnings(action="ignore"):  # that the size is fixed, as it is meant to be
        torch.onnx.export(torch_network(), torch.zeros(job.shape), path, opset_version=17, dynamo=False)


def prepare_torch(precision: str, job: Job) -> Work:
    import torch

    from bench import torch_graph

    if precision == "bf16" and not torch_graph.has_bf16():
        raise Unavailable
    torch.set_num_threads(job.threads)
    image = torch.from_numpy(inputs.planar(inputs.picture(job.width, job.height)))
    run = torch.inference_mode()(functools.partial(torch_network(precision), image))
    return Work(run, lambda: run().numpy()[0])


def prepare_ours(precision: str, job: Job) -> Work:
    if precision == "bf16" and not bridge.has_bf16():
        raise Unavailable
    session = bridge.Session(job.model.fp32, [job.shape], job.threads, bf16=precision == "bf16")
    session.feed(inputs.planar(inputs.picture(job.width, job.height)))
    return Work(session.run, lambda: session.read()[0])


def make_sides(job: Job) -> list[Side]:
    sides = [
        Side(peer, precision, functools.partial(prepare_one, precision, job))
        for peer, prepare_one in (("PyTorch", prepare_torch), ("Weedsight", prepare_ours))
        for precision in LEAST_COSINE
    ]
    path = inputs.made_once(f"dinov2-{job.width}x{job.height}.onnx", functools.partial(export, job))
    exported = Job(Model(job.model.name, path, path), job.width, job.height, job.threads)
    return sides + [
        Side(peer, precision, functools.partial(prepare, peer, Setting(precision), exported))
        for peer, precision in (("ONNX Runtime", "fp32"), ("OpenVINO", "fp32"), ("OpenVINO", "bf16"))
        if peer in peers.installed()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=size, default=(644, 476), metavar="WxH")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    ours = inputs.made_once("dinov2.onnx", bridge.write_dinov2)
    job = Job(Model("DINOv2-small", ours, ours), options.size[0], options.size[1], options.threads)
    inputs.field()
    sides = race(make_sides(job), options.rounds, turn_s=0)
    cosines = {side: worst_cosine(side.result, sides[0].result) for side in sides}
    for side in sides:
        print(f"  {side}: {side.median_s * 1e3:.0f} ms, worst cosine to {sides[0]} {cosines[side]:.6f}")
    sides = agreeing(sides, lambda side: "too far" * (not cosines[side] >= LEAST_COSINE[side.setting]))
    report = Report()
    report.record(str(job), sides)
    for work, allowed in (("fp32", ("fp32",)), ("Any precision", ("fp32", "bf16"))):
        rivals = [side for side in sides if side.setting in allowed]
        best = fastest(side for side in rivals if side.peer == "Weedsight")
        assert best
        report.compare(str(job), work, best, (side for side in rivals if side.peer != "Weedsight"))
    report.finish(inputs.FILES / "dinov2.json")


if __name__ == "__main__":
    main()
