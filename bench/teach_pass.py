"""Does a machine that holds fire in an unknown crop work there after one dry pass and a lesson?

The simulator drives over DATA/train with a model that never saw it, `teach --rows` learns from the frames
of that pass, and the next passes are over DATA/val.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

from bench.program import command


def drive(args: argparse.Namespace, title: str, part: str, *words: object) -> Any:
    result = command("simulate", "--ground", args.data / part, "--threads", args.threads, *words)
    print(
        f"| {title} | {result['frames_held']} of {result['frames']} | {result['pulses']} |",
        f"{result['weeds_hit']:.1f}% of {result['weeds']} |",
        f"{result['crops_hit']:.1f}% of {result['crops']} |",
        flush=True,
    )
    return result


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.teach_pass", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a data set whose rows run from top to bottom, such as bean")
    add("--base", type=Path, default=Path("runs/teach/base.onnx"), help="as bench.teach trains it")
    add("--seeds", type=int, default=3)
    add("--threads", type=int, default=0)
    args = parser.parse_args()
    print("| Pass | Frames held | Pulses | Weeds hit | Crop plants hit |\n|---|---|---|---|---|")
    for seed in range(1, args.seeds + 1):
        with tempfile.TemporaryDirectory() as folder:
            model, common = Path(folder, "taught.onnx"), ("--seed", seed)
            drive(
                args, "Untaught", "train", *common, "-m", args.base, "--metres", 20, "--frames", "-o", folder
            )
            lesson = "--crop", "crop", "--rows", "--from", args.base, "--threads", args.threads
            command("teach", folder, *lesson, *common, "-o", model)
            drive(args, "Taught", "val", *common, "-m", model, "--crop", "crop", "-o", folder)


if __name__ == "__main__":
    main()
