"""The machine's figures, from `weedsight simulate`: odometry, aim, hits, processor load and memory.

Most sections drive over the val parts of DATA/bean and DATA/peanut.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.program import PROGRAM, ROOT, command

SETS = ("bean", "peanut")
SPEED_M_S = 4 / 3.6

# Few pixels and few frames, so that ten hours take minutes.
SMALL_MACHINE = """
[machine]
version = 1
mode = in-crop
crop = bean
model = {model}
[camera]
source = rpicam
size = 128x96
rate = 8 fps
height = 800 mm
view_width = 640 mm
[tools]
kind = nozzle
count = 4
spacing = 60 mm
distance = 1000 mm
width = 60 mm
opening_lag = 12 ms
closing_lag = 8 ms
flight_time = 20 ms
shortest_pulse = 10 ms
flow = 200 mL/min
"""


def simulation(args: argparse.Namespace, *words: object) -> list[str]:
    return [str(word) for word in ("simulate", "--threads", 1, "-o", args.output, *words)]


def simulate(args: argparse.Namespace, *words: object) -> Any:
    return command(*simulation(args, "--model", args.model, *words), progress=True)


def over_seeds(args: argparse.Namespace, name: str, *words: object) -> list[Any]:
    return [
        simulate(args, "--ground", args.data / name, "--seed", seed + 1, *words) for seed in range(args.seeds)
    ]


def mean(runs: list[Any], key: str) -> float:
    return statistics.fmean(run[key] for run in runs)


def spread(runs: list[Any], key: str) -> str:
    values = [run[key] for run in runs]
    return f"{mean(runs, key):.1f} ({min(values):.1f}-{max(values):.1f})"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def motion(args: argparse.Namespace) -> None:
    """With true masks and 10% wheel slip."""
    heading("Set", "km/h", "Sensors", "Odometry, mm/m", "Worst metre", "Aim for 95%, mm")
    for name in SETS:
        for speed, metres, alone in ((1, 4, False), (4, 10, False), (12, 15, False), (4, 10, True)):
            words = ["--masks", "true", "--speed-kmh", speed, "--metres", metres]
            runs = over_seeds(args, name, *words, *["--camera-only"] * alone)
            row(
                name,
                speed,
                "camera alone" if alone else "all",
                spread(runs, "odometry_error_mm_per_m"),
                f"{max(run['odometry_error_mm_per_m_worst'] for run in runs):.1f}",
                spread(runs, "aim_error_mm_p95"),
            )


def hits(args: argparse.Namespace) -> None:
    """At 4 km/h over every image. The baseline has four lanes, and fires on all that is green."""
    heading(
        "Set", "Masks", "Weeds hit", "All weeds hit", "Crop plants hit", "Ground treated", "Of true masks'"
    )
    for name, lane_mm in zip(SETS, (276, 166), strict=True):
        sides: dict[str, list[object]] = {
            "true": ["--masks", "true"],
            "model": ["--crop", name],
            "model, no crop named": [],
            "lanes and colour": ["--masks", "colour", "--tool-width-mm", lane_mm],
        }
        runs = {side: over_seeds(args, name, *words) for side, words in sides.items()}
        for side, own in runs.items():
            shares = [
                spread(own, key) for key in ("weeds_hit", "weeds_hit_all", "crops_hit", "ground_treated")
            ]
            row(
                name,
                side,
                *shares,
                f"{mean(own, 'ground_treated') / mean(runs['true'], 'ground_treated'):.2f}x",
            )


def untold(args: argparse.Namespace) -> None:
    """At 8 km/h, with one thing that the machine is not told. Crop is counted from the first metre."""
    heading("Set", "Untold", "Crop plants hit", "Weeds hit after 20 m", "Against true", "Ground held")
    for name, other in zip(SETS, reversed(SETS), strict=True):
        errors: dict[str, list[object]] = {
            "nothing": [],
            "40 ms of latency": ["--latency-error-ms", 40],
            "80 ms of latency": ["--latency-error-ms", 80],
            "5% higher": ["--height-error", 5],
            "5% lower": ["--height-error", -5],
            "5% higher, GNSS alone": ["--height-error", 5, "--sensors", "gnss"],
            "5% lower, wheel alone": ["--height-error", -5, "--sensors", "wheel"],
        }
        if args.masks == "model":
            errors[f"not {other}"] = ["--crop", other]
        words = ["--speed-kmh", 8, "--metres", args.metres, "--masks", args.masks, "--crop", name]
        true_hit = 0.0
        for error, more in errors.items():
            runs = over_seeds(args, name, *words, *more)
            true_hit = true_hit or mean(runs, "weeds_hit_after_20_m")
            row(
                name,
                error,
                spread(runs, "crops_hit"),
                spread(runs, "weeds_hit_after_20_m"),
                f"{mean(runs, 'weeds_hit_after_20_m') - true_hit:+.1f}",
                spread(runs, "ground_held"),
            )


def holds(args: argparse.Namespace) -> None:
    """Healthy passes at 12 km/h. Each has another seed, which lays the pictures in another order."""
    heading("Set", "km", "Ground held", "Ground missed", "Reasons", "Warnings")
    names = (*SETS, "soy")
    metres = 1000 * args.km / len(names) / args.seeds
    for name in names:
        runs = over_seeds(args, name, "--crop", name, "--speed-kmh", 12, "--metres", metres)
        row(
            name,
            f"{args.km / len(names):.2f}",
            f"{mean(runs, 'ground_held'):.2f}%",
            f"{100 * mean(runs, 'missed_m2') / mean(runs, 'ground_m2'):.2f}%",
            ", ".join(sorted({hold for run in runs for hold in run["holds"]})),
            ", ".join(sorted({warning["name"] for run in runs for warning in run["warnings"]})),
        )


def load(args: argparse.Namespace) -> None:
    """The controller's processor time, without that of drawing the frames."""
    heading("Eight 640x480 cameras at 30 frames a second", "Cores", "Pixels segmented")
    for speed in (4, 12):
        run = simulate(args, "--cameras", 8, "--speed-kmh", speed, "--metres", speed * 0.75)
        row(f"{speed} km/h", f"{run['cores']:.2f}", f"{run['segmented']:.0f}%")


def resident_mb(args: argparse.Namespace, *words: object) -> list[float]:
    samples = []
    with subprocess.Popen([PROGRAM, *simulation(args, *words)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            found = re.findall(r"VmRSS:\s*(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())
            samples += [int(kb) / 1024 for kb in found]
            time.sleep(0.1)
    if process.returncode:
        raise SystemExit("the simulation failed")
    return samples


def shrunk_model(args: argparse.Namespace) -> Path:
    """The same weights at the small camera's size, to which frames would otherwise be enlarged fivefold."""
    import onnx

    model = onnx.load(args.model)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    onnx.helper.set_model_props(model, metadata | {"weedsight.working_size": "96"})
    onnx.save(model, args.output / "small.onnx")
    return Path(args.output, "small.onnx")


def memory(args: argparse.Namespace) -> None:
    """Of the whole process, which holds the simulated ground too."""
    heading("Machine", "Simulated hours", "MB after a fifth", "After half", "Near the end")
    small = args.output / "small.ini"
    small.write_text(SMALL_MACHINE.format(model=shrunk_model(args)))
    machines: dict[str, tuple[float, list[object]]] = {
        "128x96 at 8 frames a second": (args.hours, [small, "--mm-per-pixel", 5]),
        "640x480 at 30": (args.hours / 200, ["--model", args.model]),
    }
    for name, (hours, words) in machines.items():
        samples = resident_mb(args, *words, "--metres", hours * 3600 * SPEED_M_S)
        row(name, f"{hours:g}", *(f"{samples[int(share * len(samples))]:.2f}" for share in (0.2, 0.5, 0.97)))


SECTIONS: dict[str, Callable[[argparse.Namespace], None]] = {
    section.__name__: section for section in (motion, hits, untold, holds, load, memory)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    parser.add_argument("--section", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--model", type=Path, default=ROOT / "models/field.onnx")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--hours", type=float, default=10)
    parser.add_argument("--km", type=float, default=10, help="of healthy passes")
    parser.add_argument("--metres", type=float, default=50, help="of each pass with an untold error")
    parser.add_argument("--masks", choices=("model", "true"), default="model", help="for those passes")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as output:
        args.output = Path(output)
        for section in args.section:
            SECTIONS[section](args)


if __name__ == "__main__":
    main()
