"""How fast does a 1080x1080 RGB-D frame with 10 weeds go from pixels to doses? The frames are synthetic.

Generates frames, and times those in which the detector finds, and the model weighs, just that many weeds. The
models are those that bench.synthetic_weights trains. Leave the machine idle.
"""

import argparse
import csv
import functools
import statistics
import sys
import tempfile
from pathlib import Path

from bench.program import PROGRAM, command

TARGET_PER_SECOND = 60


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.weigh_frame", description=__doc__)
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--model", type=Path, default=Path("runs/synthetic-weights/weigh.onnx"))
    parser.add_argument("--detector", type=Path, default=Path("runs/synthetic-weights/detect.onnx"))
    parser.add_argument("--product", type=Path, default=Path("examples/product.ini"))
    parser.add_argument("--weeds", type=int, default=10)
    parser.add_argument("--frames", type=int, default=40, help="to generate and choose from")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    weedsight = functools.partial(command, program=args.program)
    options = ["--detector", args.detector, "--dose", args.product, "--threads", args.threads]
    with tempfile.TemporaryDirectory() as folder:
        field, found = Path(folder, "field"), Path(folder, "found")
        weedsight("generate", "--val", args.frames, "--size", "1080x1080", "--seed", 7, "-o", field)
        weedsight("weigh", field, "-m", args.model, *options, "--no-overlays", "-o", found)
        with (found / "summary.csv").open(newline="") as summary:
            frames = [row["image"] for row in csv.DictReader(summary) if int(row["weighed"]) == args.weeds]
        if not frames:
            sys.exit(f"no frame has {args.weeds} weeds that can be weighed; raise --frames")
        times_ms = [weedsight("bench", args.model, "--input", f, *options)["frame_ms"] for f in frames]
    median_ms = statistics.median(times_ms)
    print(f"{len(frames)} frames with {args.weeds} weighed weeds, on {args.threads} threads")
    print(f"Median {median_ms:.2f} ms, slowest {max(times_ms):.2f} ms")
    print(f"{1000 / median_ms:.0f} frames a second (target: {TARGET_PER_SECOND})")


if __name__ == "__main__":
    main()
