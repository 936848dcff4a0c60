"""Training speed on one NVIDIA card, beside PyTorch in bf16, channels-last and compiled.

Our steps include drawing and uploading the samples, and the task's real loss. PyTorch is handed a batch that
is on the card already, and for the detector and the weight network a plain squared loss.

    python -m bench.gpu_training --program build-cuda/weedsight
"""

import argparse
import functools
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.program import command
from bench.race import Side, Work, race
from bench.report import Report, fastest

TURN_S = 1.5


@dataclass(frozen=True)
class Case:
    name: str
    task: str
    batch: int
    options: str


CASES = [
    Case("mobile", "segment", 8, "--arch mobile --alpha 1 --crop-size 160 --float"),
    Case("mobile-large", "segment", 64, "--arch mobile --alpha 1 --crop-size 160 --float"),
    Case("unet", "segment", 32, "--arch unet --crop-size 160 --float"),
    Case("yolov4", "detect", 16, "--arch yolov4 --size 416 --crop-size 416"),
    Case("densenet201", "weigh", 32, "--arch densenet201 --size 128"),
]


def train(program: Path, case: Case, data: Path, model: Path, length: str) -> dict[str, Any]:
    common = f"--batch {case.batch} --optimizer adamw --checkpoint-seconds 1000 --device cuda {length}"
    options = (*case.options.split(), *common.split())
    result: dict[str, Any] = command("train", case.task, data, *options, "-o", model, program=program)
    return result


def prepare_ours(program: Path, case: Case, data: Path) -> Work:
    def step_s() -> float:
        model = data.with_name(f"{case.name}-timed.onnx")
        result = train(program, case, data, model, f"--minutes {TURN_S / 60}")
        return case.batch / float(result["images_per_second"])

    return Work(step_s, lambda: None, times_itself=True)


def prepare_torch(program: Path, case: Case, data: Path) -> Work:
    """The whole step is replayed as one CUDA graph, which leaves nothing to the host."""
    import torch

    from bench import onnx_graph, torch_graph

    model = data.with_name(f"{case.name}.onnx")
    shape = train(program, case, data, model, "--steps 1")["batch_shape"]
    torch.backends.cudnn.benchmark = True
    segments = case.task == "segment"
    net = torch_graph.channels_last(torch_graph.Module(onnx_graph.read(model), logits=segments).cuda())
    optimiser = torch.optim.AdamW(net.parameters(), lr=1e-4, fused=True, capturable=True)
    images = torch.rand(shape, device="cuda").contiguous(memory_format=torch.channels_last)
    targets = torch.rand(case.batch, 3, shape[2] // 4, shape[3] // 4, device="cuda").softmax(1)

    def loss() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            outputs = net.all_outputs(images)
        if segments:
            return torch_graph.segmentation_loss(outputs[0], targets)
        return torch.stack([output.float().square().mean() for output in outputs]).sum()

    compiled = torch.compile(loss)

    def step() -> None:
        optimiser.zero_grad()
        compiled().backward()
        optimiser.step()

    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    with torch.cuda.graph(graph, stream=stream):
        step()

    def step_s() -> float:
        start_s, steps = time.perf_counter(), 0
        while time.perf_counter() - start_s < TURN_S:
            for _ in range(10):
                graph.replay()
            torch.cuda.synchronize()
            steps += 10
        return (time.perf_counter() - start_s) / steps

    return Work(step_s, lambda: shape, times_itself=True)


def sides_for(program: Path, cases: list[Case], folder: Path) -> dict[Case, list[Side]]:
    command("generate", "--train", 24, "--val", 0, "-o", folder, program=program)
    ways = {"Weedsight": prepare_ours, "PyTorch": prepare_torch}
    return {
        case: [
            Side(peer, case.name, functools.partial(prepare, program, case, folder / "train"))
            for peer, prepare in ways.items()
        ]
        for case in cases
    }


def show(sides: dict[Case, list[Side]], output: Path) -> None:
    report = Report()
    for case, pair in sides.items():
        ours, peers = pair[0], [side for side in pair[1:] if side.turns_s]
        if not ours.turns_s:
            continue
        work = f"{case.name}, a step of {peers[0].result if peers else case.batch}"
        report.record(work, [ours, *peers])
        rates = (f"{case.batch / side.median_s:.0f}" for side in (ours, fastest(peers)) if side)
        report.compare("Training on a GPU", work, ours, peers, Images_a_second=" against ".join(rates))
    report.finish(output)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    names = [case.name for case in CASES]
    parser.add_argument("--program", type=Path, default=Path("build-cuda/weedsight"))
    parser.add_argument("--case", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-training.json"))
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cases = [case for case in CASES if case.name in chosen.case]
        sides = sides_for(chosen.program.resolve(), cases, Path(folder) / "field")
        race([side for pair in sides.values() for side in pair], chosen.rounds, turn_s=0)
    show(sides, chosen.output)


if __name__ == "__main__":
    main()
