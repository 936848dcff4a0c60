"""The paper's Figure 9: the mobile network's error against its time, over alpha.

Trains a model for each alpha, block and width rule, scores it on val and times it. The same command goes on
after a stop. A model is reused only by a run with the same data folder, steps and seed.
"""

import argparse
import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import program
from bench.distillation import digest

COLOURS = {
    ("trivial", "plain"): "#d55e00",
    ("trivial", "mod8"): "#e69f00",
    ("custom", "plain"): "#0072b2",
    ("custom", "mod8"): "#009e73",
}
LEFT, RIGHT, TOP, BOTTOM, TICKS = 70, 600, 40, 380, 5


@dataclass
class Point:
    block: str
    widths: str
    alpha: float
    network_ms: float
    dice_error: float


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.alpha_sweep", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with train/ and val/")
    add("-o", "--output", type=Path, default=Path("runs/alpha-sweep"))
    add("--steps", type=int, default=2000, help="for each model")
    add("--alpha", type=float, nargs="+", default=[0.25, 0.375, 0.5, 0.75, 1.0])
    add("--seed", type=int, default=1)
    add("--size", default="320x112", metavar="WxH", help="the network's input, for timing")
    add("--seconds", type=float, default=1, help="of timing, for each model")
    add("--threads", type=int, default=0, help="for training; timing takes one")
    return parser.parse_args()


def train(args: argparse.Namespace, block: str, widths: str, alpha: float) -> Path:
    data = args.data.resolve() / "train"
    options = ["--arch", "mobile", "--block", block, "--widths", widths, "--alpha", alpha]
    options += ["--steps", args.steps, "--seed", args.seed]
    model = Path(args.output, f"{block}-{widths}-{alpha:g}-{digest(str(data), options)}.onnx")
    if not model.exists():
        print(f"Training {model}", file=sys.stderr, flush=True)
        program.command("train", "segment", data, *options, "--threads", args.threads, "-o", model)
    return model


def measure(args: argparse.Namespace, model: Path) -> tuple[float, float, bool]:
    """The time in milliseconds, the error, and whether the data is synthetic."""
    times = program.command("bench", model, "--size", args.size, "--seconds", args.seconds, "--threads", 1)
    scores = program.command("eval", model, args.data / "val", "--most-likely", "--threads", args.threads)
    return times["network_ms"], scores["dice_error"], scores["synthetic"]


def text(x: float, y: float, words: str, style: str = 'text-anchor="middle"') -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def figure(points: list[Point], title: str) -> str:
    most_ms = 1.1 * max(point.network_ms for point in points)
    low = max(0, min(point.dice_error for point in points) - 1)
    high = max(point.dice_error for point in points) + 1

    def place(ms: float, error: float) -> tuple[float, float]:
        return LEFT + (RIGHT - LEFT) * ms / most_ms, BOTTOM - (BOTTOM - TOP) * (error - low) / (high - low)

    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 430" style="font:12px sans-serif">',
        '<rect width="100%" height="100%" fill="white"/>',
        text((LEFT + RIGHT) / 2, 22, title),
        text((LEFT + RIGHT) / 2, BOTTOM + 38, "Time on one thread, ms"),
        text(-(TOP + BOTTOM) / 2, 20, "Dice error on val, %", 'text-anchor="middle" transform="rotate(-90)"'),
    ]
    for tick in range(TICKS + 1):
        ms, error = most_ms * tick / TICKS, low + (high - low) * tick / TICKS
        x, y = place(ms, error)
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}M{x:.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>')
        parts += [text(x, BOTTOM + 18, f"{ms:.3g}"), text(LEFT - 22, y + 4, f"{error:.1f}")]
    for row, ((block, widths), colour) in enumerate(COLOURS.items()):
        own = [point for point in points if (point.block, point.widths) == (block, widths)]
        places = [place(point.network_ms, point.dice_error) for point in own]
        line = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
        parts.append(f'<g fill="{colour}"><polyline points="{line}" fill="none" stroke="{colour}"/>')
        for point, (x, y) in zip(own, places, strict=True):
            parts += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3"/>', text(x, y - 7, f"{point.alpha:g}")]
        parts += [text(RIGHT + 15, TOP + 10 + 20 * row, f"{block} block, {widths} widths", ""), "</g>"]
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    args = parse()
    settings = [(block, widths, alpha) for block, widths in COLOURS for alpha in sorted(set(args.alpha))]
    models = [train(args, *setting) for setting in settings]
    # All are timed together, so that a run which was resumed on a busier day does not bend the curves.
    measured = [measure(args, model) for model in models]
    points = [
        Point(block, widths, alpha, ms, error)
        for (block, widths, alpha), (ms, error, _) in zip(settings, measured, strict=True)
    ]
    title = f"Mobile network at {args.size}, {args.steps} steps, one seed; labels are alpha"
    title += " (synthetic data)" if any(synthetic for _, _, synthetic in measured) else ""
    (args.output / "figure.svg").write_text(figure(points, title))
    results = {"version": 1, "settings": vars(args), "points": [asdict(point) for point in points]}
    (args.output / "results.json").write_text(json.dumps(results, indent=2, default=str) + "\n")

    print(f"{title}\n\n| Block | Widths | Alpha | Time, ms | Dice error |\n" + "|---" * 5 + "|")
    for p in points:
        print(f"| {p.block} | {p.widths} | {p.alpha:g} | {p.network_ms:.3f} | {p.dice_error:.2f} |")
    print(f"\nThe figure is {args.output / 'figure.svg'}")


if __name__ == "__main__":
    try:
        main()
    except program.WeedsightError as error:
        sys.exit(str(error).strip())
