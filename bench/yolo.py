"""A YOLO file from Ultralytics, in Weedsight and in ONNX Runtime: the network alone, in fp32."""

import argparse
import functools
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench import bridge
from bench.bridge import Bytes
from bench.inputs import planar
from bench.race import Side, Work, agreeing, race


def blotches(width: int, height: int) -> Bytes:
    """A synthetic picture with detail at several scales."""
    random = np.random.default_rng(0)
    layers = [
        Image.fromarray(random.integers(0, 256, (cells, cells, 3), np.uint8)).resize((width, height))
        for cells in (6, 24, 96)
    ]
    picture: Bytes = np.mean([np.asarray(layer) for layer in layers], 0).astype(np.uint8)
    return picture


def import_ultralytics(folder: Path) -> Any:
    """Keeps it off the network, and its settings in `folder`."""
    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=str(folder))
    os.environ.update(YOLO_VERBOSE="false")
    import ultralytics

    return ultralytics


def export_random(architecture: str, folder: Path, sample: Bytes, **options: object) -> Path:
    """Untrained, but with batch norms that fit `sample`, so that boxes and scores vary and some are high."""
    import torch

    torch.manual_seed(0)
    yolo = import_ultralytics(folder).YOLO(f"{architecture}.yaml")
    with torch.no_grad():
        for module in yolo.model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1
                module.weight.uniform_(0.3, 0.6)
                module.bias.uniform_(0, 1)
        head = yolo.model.model[-1]
        for branch in (*head.cv3, *getattr(head, "one2one_cv3", ())):
            branch[-1].weight.normal_(0, 0.25)
            branch[-1].weight -= branch[-1].weight.mean(1, keepdim=True)
            branch[-1].bias.fill_(-3.5)
        yolo.model.train()(torch.from_numpy(planar(sample)))
    yolo.model.eval().pt_path = str(folder / f"{architecture}.pt")
    return Path(yolo.export(format="onnx", **options))


def prepare_ours(path: Path, size: int, threads: int) -> Work:
    session = bridge.Session(path, [(1, 3, size, size)], threads)
    session.feed(planar(blotches(size, size)))
    return Work(session.run, session.read)


def prepare_theirs(path: Path, size: int, threads: int) -> Work:
    import onnxruntime as ort

    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    session = ort.InferenceSession(path, options, ["CPUExecutionProvider"])
    binding = session.io_binding()
    values = ort.OrtValue.ortvalue_from_numpy(planar(blotches(size, size)))
    binding.bind_ortvalue_input(session.get_inputs()[0].name, values)
    binding.bind_output(session.get_outputs()[0].name)
    # Holding `values` keeps alive the buffer that the binding only borrows.
    return Work(
        lambda: session.run_with_iobinding(binding), lambda: (values, binding.copy_outputs_to_cpu()[0])[1]
    )


def compare(path: Path, size: int, threads: int) -> None:
    entered = [
        Side(name, "", functools.partial(prepare, path, size, threads))
        for name, prepare in (("Weedsight", prepare_ours), ("ONNX Runtime", prepare_theirs))
    ]
    ours, theirs = race(entered, rounds=9, turn_s=0.3)
    difference = np.abs(ours.result - theirs.result)[0]
    pixels, scores = difference[:4].max(), difference[4:].max()
    agreeing([ours], lambda _: "" if pixels < 0.5 and scores < 1e-3 else f"by {pixels} pixels and {scores}")
    times = " | ".join(f"{side.median_s * 1e3:.1f} ± {side.spread:.0%}" for side in (ours, theirs))
    ratio = theirs.median_s / ours.median_s
    print(f"| {size} | {threads} | {times} | {ratio:.2f}x | {pixels:.1g} | {scores:.1g} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.yolo", description=__doc__)
    parser.add_argument("--model", type=Path, help="without it, YOLO11n with random weights is exported")
    parser.add_argument("--size", nargs="+", type=int, default=[320, 640], help="of the square input")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    given = parser.parse_args()
    print("| Size | Threads | Weedsight, ms | ONNX Runtime, ms | Ratio | Boxes differ by, px | Scores by |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for size in given.size:
            path = given.model or export_random("yolo11n", Path(folder), blotches(size, size), imgsz=size)
            for threads in given.threads:
                compare(path, size, threads)


if __name__ == "__main__":
    main()
