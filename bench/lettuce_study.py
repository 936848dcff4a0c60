"""Which parts of the weighing method matter? Trains one model for each question and tabulates the scores.

Compares RGB with RGB-D, the canopy-area baseline, the losses, each backbone, and each augmentation left out.
Options that are not listed here, such as --steps or --device, go to every `weedsight train weigh`.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench.program import PROGRAM, command

BACKBONES = ("densenet201", "resnet101", "vgg19", "alexnet", "xception")
PAPER_PARTS = ("turns", "flips", "brightness", "depth")
SECTIONS = ("input", "loss", "backbone", "augmentation")
Json = dict[str, Any]


def variants(sections: list[str], alpha: float) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    if "input" in sections:
        found |= {"light, RGB-D": [], "light, RGB": ["--rgb"]}
    if "loss" in sections:
        found |= {f"light, {loss} loss": ["--loss", loss] for loss in ("relative", "mse")}
    if "backbone" in sections:
        for name in BACKBONES:
            options = ["--arch", name, "--alpha", str(alpha)]
            found |= {f"{name} at {alpha}, RGB-D": options, f"{name} at {alpha}, RGB": [*options, "--rgb"]}
    if "augmentation" in sections:
        # Averaging views would hide what turns and flips teach.
        for parts in ("paper", *(f"paper,-{part}" for part in PAPER_PARTS), "none"):
            found[f"light, one view, augment {parts}"] = ["--augment", parts, "--views", "1"]
    return found


def cells(scores: Json | None) -> str:
    if not scores:
        return "- | - | -"
    return f"{scores['rmse_g']:.1f} | {scores['r2']:.3f} | {scores['mape']:.1f}"


def table(results: dict[str, Json]) -> str:
    first = next(iter(results.values()))["results"]
    titles = [f"{part['part']}: RMSE, g | R² | MAPE, %" for part in first]
    rows = [
        f"| Model | {' | '.join(titles)} | MAPE on other ground, % |",
        "|---" * (3 * len(first) + 2) + "|",
    ]
    rows.append(f"| Quadratic on canopy area | {' | '.join(cells(p['area_baseline']) for p in first)} | - |")
    for name, result in results.items():
        moved = result["results"][-1]["other_ground"]
        last = f"{moved['mape']:.1f}" if moved else "-"
        rows.append(f"| {name} | {' | '.join(map(cells, result['results']))} | {last} |")
    return "\n".join(rows)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.lettuce_study", description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path, help="a folder with train/ and val/; name it before other options")
    parser.add_argument("--program", type=Path, default=PROGRAM)
    parser.add_argument("--output", "-o", type=Path, default=Path("runs/lettuce-study"))
    parser.add_argument("--section", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--backbone-alpha", type=float, default=0.25, help="the published backbones' width")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at once, which share the cores")
    args, extra = parser.parse_known_args()
    threads = max(1, len(os.sched_getaffinity(0)) // args.jobs)
    args.output.mkdir(parents=True, exist_ok=True)

    def train(name: str, options: list[str]) -> Json:
        """Keeps each result with its command, so that a study that was cut short goes on."""
        stem = args.output / "-".join(name.replace(",-", " without ").replace(",", " ").split())
        words = [
            "train",
            "weigh",
            str(args.data),
            "--method",
            "network",
            "-o",
            f"{stem}.onnx",
            *extra,
            *options,
        ]
        kept = Path(f"{stem}.json")
        result: Json = json.loads(kept.read_text()) if kept.exists() else {}
        if result.get("command") != words:
            result = command(*words, "--threads", threads, program=args.program) | {"command": words}
            kept.write_text(json.dumps(result))
        print(f"{name}: {cells(result['results'][0])} ({result['seconds']:.0f} s)", file=sys.stderr)
        return result

    with ThreadPoolExecutor(args.jobs) as pool:
        chosen = variants(args.section, args.backbone_alpha)
        jobs = {name: pool.submit(train, name, options) for name, options in chosen.items()}
    results = {name: job.result() for name, job in jobs.items() if not job.exception()}
    if results:
        (args.output / "study.md").write_text(table(results) + "\n")
        print(table(results))
    if len(results) < len(jobs):
        sys.exit("\n".join(str(job.exception()) for job in jobs.values() if job.exception()))


if __name__ == "__main__":
    main()
