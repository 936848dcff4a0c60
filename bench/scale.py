"""Do time and memory grow no faster than the job? Runs each path on a small and a large synthetic input.

Prints the CPU seconds (user and system) and the peak memory of the whole process, on one thread, and how many
times the large job's size, time and memory are the small one's. Needs GNU time, ffmpeg for the video,
and `cmake --build build --target calls` for the cases of the C functions.
"""

import argparse
import fnmatch
import resource
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.inputs import FILES
from bench.program import BUILD, ROOT, WeedsightError
from bench.scale_inputs import (
    Input,
    any_picture_weigher,
    crowd,
    lone_plants,
    photo,
    photos,
    rgbd,
    size,
    video,
)
from bench.scale_machine import album, number, recorded


@dataclass(frozen=True)
class Case:
    name: str
    # Run in the project's root. {input} is the input's value, and {out} a path that is free and removed
    # afterwards. The program is one in the build folder, and weedsight gets --threads 1.
    line: str
    small: Input
    large: Input


SEGMENT = "weedsight segment {input} -o {out}"
DETECT = "weedsight detect {input} -m models/bean-detector.onnx -o {out}"
WEIGH = "weedsight weigh {input} -m {weigher} -o {out}"
EVAL = "weedsight eval models/field.onnx {input} -o {out}"
EVAL_DETECT = "weedsight eval models/bean-detector.onnx {input} -o {out}"
EVAL_WEIGH = "weedsight eval {weigher} {input} -o {out}"
EXPLAIN = "weedsight explain models/field-float.onnx {input}/images/synthetic.jpg -o {out}"
QUANTIZE = "weedsight quantize models/field-float.onnx {input} --steps 0 -o {out}.onnx"
LENS = "weedsight calibrate lens {input}/machine.ini {input}/photos"
SIMULATE = "weedsight simulate -o {out}"
GENERATE = "weedsight generate -o {out}"
CHECK = "weedsight dataset check {input} -o {out}"
CONVERT = "weedsight dataset convert {input} -o {out} --to "
LOAD = " {input} --steps 1 -o {out}.onnx"  # one step, so that reading the data is most of it

JPEGS = photo(640, 480), photo(8000, 6000)
PNGS = photo(640, 480, "png"), photo(8000, 6000, "png")
VIDEOS = video(10), video(3600)
RGBDS = rgbd(640, 480), rgbd(3840, 2880)
CROWDS = crowd(5, 2), crowd(50, 40)
SETS = photos(600), photos(6000)

CASES = [
    Case("segment-photos", SEGMENT, photos(1), photos(10_000)),
    Case("segment-jpeg", SEGMENT, *JPEGS),
    Case("segment-turned", SEGMENT, photo(480, 640), photo(6000, 8000)),
    Case("segment-png", SEGMENT, *PNGS),
    Case("segment-video", SEGMENT, *VIDEOS),
    Case("detect-photos", DETECT, photos(1), photos(10_000)),
    Case("detect-jpeg", DETECT, *JPEGS),
    Case("detect-png", DETECT, *PNGS),
    Case("detect-video", DETECT, *VIDEOS),
    Case("detect-crowd", DETECT + " --min-score 0.001", photo(640, 480), photo(19_200, 480)),
    Case("weigh-photos", WEIGH + " --views 1", lone_plants(1), lone_plants(10_000)),
    Case("weigh-crowd", WEIGH + " --views 1 --ply", *CROWDS),
    Case("eval-photos", EVAL, photos(10), photos(1000)),
    Case("eval-jpeg", EVAL, *JPEGS),
    Case("eval-detect-photos", EVAL_DETECT, photos(10), photos(1000)),
    Case("eval-detect-crowd", EVAL_DETECT, *CROWDS),
    Case("eval-weigh-photos", EVAL_WEIGH, lone_plants(10), lone_plants(1000)),
    Case("eval-weigh-crowd", EVAL_WEIGH, *CROWDS),
    Case("explain", EXPLAIN, *JPEGS),
    Case("info", "weedsight info --size {input}", size(640, 480), size(8000, 6000)),
    Case("bench", "weedsight bench --seconds 0.001 --frame {input}", size(640, 480), size(8000, 6000)),
    Case("quantize", QUANTIZE, photos(10), photos(1000)),
    Case("calibrate-photos", LENS, album(18, 640, 480), album(99, 640, 480)),
    Case("calibrate-size", LENS, album(18, 640, 480), album(18, 2592, 1944)),
    Case("replay", "weedsight replay {input} -o {out}", recorded(2), recorded(20)),
    Case("simulate-metres", SIMULATE + " --metres {input}", number(10, "m"), number(100, "m")),
    Case(
        "simulate-cameras",
        SIMULATE + " --metres 1 --cameras {input}",
        number(1, "camera"),
        number(8, "cameras"),
    ),
    Case("generate-photos", GENERATE + " --val {input}", number(10, "pictures"), number(100, "pictures")),
    Case("generate-size", GENERATE + " --size {input}", size(640, 480), size(8000, 6000)),
    Case("check-photos", CHECK, *SETS),
    Case("check-jpeg", CHECK, *JPEGS),
    Case("check-crowd", CHECK, *CROWDS),
    Case("convert-photos", CONVERT + "coco", *SETS),
    Case("convert-jpeg", CONVERT + "yolo-polygons", *JPEGS),
    Case("convert-crowd", CONVERT + "labelme", *CROWDS),
    Case("split", "weedsight dataset split {input} -o {out}", *SETS),
    Case("frames", "weedsight dataset frames {input} -o {out}", *VIDEOS),
    Case("load-segment-photos", "weedsight train segment --float" + LOAD, *SETS),
    Case("load-segment-jpeg", "weedsight train segment --float" + LOAD, *JPEGS),
    Case("load-detect-photos", "weedsight train detect --float" + LOAD, *SETS),
    Case("load-detect-crowd", "weedsight train detect --float" + LOAD, *CROWDS),
    Case(
        "fit-weigh-photos",
        "weedsight train weigh --method size {input} -o {out}.onnx",
        lone_plants(600),
        lone_plants(6000),
    ),
    Case("load-weigh-photos", "weedsight train weigh" + LOAD, lone_plants(600), lone_plants(6000)),
    Case(
        "load-weigh-crowd", "weedsight train weigh --set-aside 50" + LOAD, crowd(10, 5, 2), crowd(50, 40, 2)
    ),
    Case("c-rgbd-next", "calls ws_rgbd_next {input} {out}", *RGBDS),
    Case("c-depth-fill", "calls ws_depth_fill {input} {out}", *RGBDS),
    Case("c-depth-register", "calls ws_depth_register {input} {out}", *RGBDS),
    Case("c-depth-write", "calls ws_depth_write {input} {out}", *RGBDS),
    Case("c-segment-file", "calls ws_segment_file {input} models/field.onnx", *RGBDS),
    Case("c-detect-file", "calls ws_detect_file {input} models/bean-detector.onnx", *RGBDS),
]


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(line: str, value: object, build: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes. GNU time tells the peak, since getrusage would count this process."""
    FILES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FILES) as folder:
        name, *words = (
            word.format(input=value, out=Path(folder, "out"), weigher=any_picture_weigher())
            for word in line.split()
        )
        if name == "weedsight":
            words += ["--threads", "1"]
        peak = Path(folder, "peak")
        timed = ["time", "-f", "%M", "-o", str(peak), str(build / name)]
        before_s = children_cpu_s()
        done = subprocess.run(timed + words, cwd=ROOT, capture_output=True, text=True, check=False)
        if done.returncode:
            raise WeedsightError(f"{line}: {done.stderr}")
        return children_cpu_s() - before_s, int(peak.read_text()) * 1024 / 1e6


def show(case: Case, small_only: bool, build: Path) -> None:
    cells, figures = [], []
    for given in (case.small,) if small_only else (case.small, case.large):
        cpu_s, peak_mb = measure(case.line, given.value(), build)
        cells += [given.label, f"{cpu_s:.3f}", f"{peak_mb:.0f}"]
        figures.append((given.units, cpu_s, peak_mb))
    if not small_only:
        cells += [f"{large / small:,.1f}" for small, large in zip(*figures, strict=True)]
    print("|", " | ".join([case.name, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.scale", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="cases to run, or patterns such as 'eval-*'")
    parser.add_argument("--list", action="store_true", help="show the cases, and run none")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--build", type=Path, default=BUILD, help="the folder with the programs")
    args = parser.parse_args()
    for name in args.names:
        if not fnmatch.filter((case.name for case in CASES), name):
            parser.error(f"no case is called {name}; --list shows them")
    cases = [case for case in CASES if any(fnmatch.fnmatch(case.name, name) for name in args.names)]
    if args.list:
        print("\n".join(f"{case.name:24}{case.line}" for case in cases))
        return
    heads = ["Case", "Small", "CPU s", "MB"]
    heads += [] if args.small else ["Large", "CPU s", "MB", "Job x", "CPU x", "MB x"]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for case in cases:
        show(case, args.small, args.build.resolve())


if __name__ == "__main__":
    main()
