"""Detect, crop, weigh and dose on the generated field, from nothing. Every figure is synthetic.

Generates a field, trains a detector and a weight model on its train part, and scores them together on val.
What is already in the output folder is used again. Options that are not listed here, such as --device, go to
both trainings.
"""

import argparse
import functools
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.program import PROGRAM, command

TARGET_MAPE = 4


def show(title: str, result: dict[str, Any]) -> None:
    print(
        f"\n{title}; not weighed: {', '.join(f'{n} {k}' for k, n in result['not_weighed'].items() if n) or 0}"
    )
    print("\n| Plants | Count | RMSE, g | R² | MAPE, % | In interval, % |\n" + "|---" * 6 + "|")
    for row in [result | {"name": "all"}, *result["by_cover"], *result["by_species"], *result["by_iou"]]:
        r2 = "-" if row["r2"] is None else f"{row['r2']:.3f}"
        errors = f"{row['rmse_g']:.3f} | {r2} | {row['mape']:.1f} | {row['coverage']:.1f}"
        print(f"| {row['name']} | {row['plants']} | {errors} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m bench.synthetic_weights", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--output", "-o", type=Path, default=Path("runs/synthetic-weights"))
    parser.add_argument("--train", type=int, default=1500, help="pictures")
    parser.add_argument("--val", type=int, default=100, help="pictures")
    parser.add_argument("--picture", default="540x540", help="their size")
    parser.add_argument("--detect", default="", help="options for train detect, as --detect='--steps 3000'")
    parser.add_argument("--weigh", default="--steps 8000", help="options for train weigh")
    parser.add_argument("--product", type=Path, default=Path("examples/product.ini"))
    parser.add_argument("--jobs", type=int, default=1, help="2 trains both models at once")
    args, extra = parser.parse_known_args()
    weedsight = functools.partial(command, program=args.program)
    field = args.output / "field"
    models = {task: args.output / f"{task}.onnx" for task in ("detect", "weigh")}
    if not (field / "val" / "weights.csv").exists():
        sizes = ["--train", args.train, "--val", args.val, "--size", args.picture]
        weedsight("generate", *sizes, "-o", field)

    def train(task: str) -> None:
        if not models[task].exists():
            options = shlex.split(vars(args)[task])
            weedsight("train", task, field, "-o", models[task], *extra, *options)

    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(train, models))
    detector = ["--detector", models["detect"]]
    show("With the true boxes (synthetic)", weedsight("eval", models["weigh"], field))
    whole = weedsight("eval", models["weigh"], field, *detector, "-o", args.output / "all.html")
    show("End to end (synthetic)", whole)
    dosing = ["--dose", args.product, "-o", args.output / "doses"]
    doses = weedsight("weigh", field / "val", "-m", models["weigh"], *detector, *dosing)
    uncovered = next(row["mape"] for row in whole["by_cover"] if row["name"] == "uncovered")
    print(f"\nMAPE on uncovered plants, end to end: {uncovered:.2f}% (target: at most {TARGET_MAPE}%)")
    print(f"With the example rates, {doses['flagged']} of {doses['weeds']} weeds are flagged.")
    print(f"Saving against a uniform rate: {doses['saving_percent']:.1f}%")
    print(f"Saving against the full rate on the same spots: {doses['saving_on_spots_percent']:.1f}%")


if __name__ == "__main__":
    main()
