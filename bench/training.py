"""Training speed. Our steps include sampling and augmentation, while PyTorch is handed a finished batch."""

import functools
import tempfile
import time
from pathlib import Path

from bench import inputs, peers, program
from bench.plan import Plan
from bench.race import Side, Work, race
from bench.report import Report, fastest

BATCH, CROP_SIZE = 8, 160


def prepare_ours(model: Path, threads: int, steps: int) -> Work:
    def step_s() -> float:
        options = (
            "--steps",
            steps,
            "--batch",
            BATCH,
            "--crop-size",
            CROP_SIZE,
            "--set-aside",
            0,
            "--optimizer",
            "adamw",
        )
        with tempfile.TemporaryDirectory(dir=inputs.FILES) as folder:
            files = (inputs.field() / "train", "--from", model, "--float", "-o", f"{folder}/model.onnx")
            return BATCH / float(
                program.command("train", "segment", *files, *options, "--threads", threads)[
                    "images_per_second"
                ]
            )

    return Work(step_s, lambda: None, times_itself=True)


def prepare_torch(model: Path, threads: int, steps: int, setting: str) -> Work:
    import torch

    from bench import onnx_graph, torch_graph

    torch.set_num_threads(threads)
    net = torch_graph.channels_last(torch_graph.Module(onnx_graph.read(model), logits=True))
    optimiser = torch.optim.AdamW(net.parameters(), fused=True)
    images = torch.rand(BATCH, 3, CROP_SIZE, CROP_SIZE).contiguous(memory_format=torch.channels_last)
    targets = torch.rand(net(images).shape).softmax(1)

    def loss() -> torch.Tensor:
        with torch.autocast("cpu", enabled="bf16" in setting):
            logits = net(images)
        return torch_graph.segmentation_loss(logits, targets)

    forward = torch.compile(loss) if "compiled" in setting else loss

    def step_s() -> float:
        start_s = time.perf_counter()
        for _ in range(steps):
            optimiser.zero_grad()
            forward().backward()
            optimiser.step()
        return (time.perf_counter() - start_s) / steps

    return Work(step_s, lambda: None, times_itself=True)


def torch_settings(quick: bool) -> list[str]:
    """Compiling takes minutes, so only the faster precision gets it."""
    from bench import torch_graph

    best = "bf16" if torch_graph.has_bf16() else "fp32"
    return [*dict.fromkeys(["fp32", best]), *([] if quick else [f"{best}, compiled"])]


def compare(arch: str, alpha: float, plan: Plan, report: Report) -> None:
    model, threads = inputs.trained(arch, alpha), max(plan.threads)
    sides = [Side("Weedsight", "", functools.partial(prepare_ours, model, threads, 30))]
    for setting in torch_settings(plan.quick) if "PyTorch" in plan.peers else []:
        sides.append(Side("PyTorch", setting, functools.partial(prepare_torch, model, threads, 8, setting)))
    sides = race(sides, rounds=2 if plan.quick else 5, turn_s=0)
    work = (
        f"{arch} {alpha}, a step of {BATCH} crops of {CROP_SIZE}x{CROP_SIZE}, {peers.count_threads(threads)}"
    )
    report.record(work, sides)
    rates = " against ".join(
        f"{BATCH / side.median_s:.0f}" for side in (sides[0], fastest(sides[1:])) if side
    )
    report.compare("Training", work, sides[0], sides[1:], Images_a_second=rates)


def run(plan: Plan, report: Report) -> None:
    for arch, alpha in [("mobile", 1.0)] if plan.quick else [("mobile", 1.0), ("unet", 0.3), ("field", 1.25)]:
        compare(arch, alpha, plan, report)
