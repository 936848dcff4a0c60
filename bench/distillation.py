"""How much of the worth of labels does distillation recover?

Keeps the labels of a few training images, and treats the others as unlabelled. Trains an ensemble, a
student on those labels alone, a distilled student and a student on all labels, and scores each on val.
Every model is scored under the most likely class, since an ensemble has no threshold.
The same command goes on after a stop. A result is reused only by a run with the same settings.
"""

import argparse
import hashlib
import json
import shlex
import shutil
import sys
from collections.abc import Container
from pathlib import Path
from typing import Any

from bench import program

COLUMNS = {
    "miou": "mIoU",
    "weed_recall": "Weed recall",
    "weed_precision": "Weed precision",
    "crop_as_weed": "Crop called weed",
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.distillation", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with train/ and val/")
    add("-o", "--output", type=Path, default=Path("runs/distillation"))
    add("--labelled", type=int, default=30, help="images that keep their labels")
    add("--members", type=int, default=4)
    add("--teacher-arch", default="unet")
    add("--encoder", help="the safetensors file that resnet-unet needs")
    add("--teacher-steps", type=int, default=2000)
    add("--student-steps", type=int, default=4000, help="of each of the three students")
    add("--teacher-options", type=shlex.split, default=[], help="more, as in ='--size 480 --crop-size 160'")
    add("--student-options", type=shlex.split, default=[], help="more, as in ='--arch mobile'")
    add("--threads", type=int, default=0)
    add("--program", type=Path, default=program.PROGRAM)
    return parser.parse_args()


def digest(*settings: object) -> str:
    return hashlib.sha256(repr(settings).encode()).hexdigest()[:8]


def split(data: Path, count: int, folder: Path, left_out: Container[str] = ()) -> tuple[Path, Path]:
    """The labelled images are spread evenly over the names' order."""
    images = sorted(
        image for image in (data / "train" / "images").glob("[!.]*") if image.stem not in left_out
    )
    if not 0 < count < len(images):
        sys.exit(f"{data}/train/images holds {len(images)} images; --labelled must be fewer, and at least 1")
    chosen = {images[(2 * i + 1) * len(images) // (2 * count)] for i in range(count)}
    labelled, unlabelled = folder / data.name, folder / "unlabelled"
    for made in (labelled / "images", labelled / "masks", unlabelled):
        made.mkdir(parents=True, exist_ok=True)
    for image in images:
        shutil.copyfile(image, (labelled / "images" if image in chosen else unlabelled) / image.name)
    for mask in (f"{image.stem}.png" for image in chosen):
        shutil.copyfile(data / "train" / "masks" / mask, labelled / "masks" / mask)
    return labelled, unlabelled


def weedsight(args: argparse.Namespace, *words: object) -> Any:
    line = [str(word) for word in (*words, "--threads", args.threads)]
    print(shlex.join([str(args.program), *line]), file=sys.stderr, flush=True)
    return program.command(*line, program=args.program, progress=True)


def student(args: argparse.Namespace, stem: Path, command: list[object], members: int = 0) -> Path:
    command = [*command, "--steps", args.student_steps, *args.student_options]
    model = Path(f"{stem}-{digest(command, members)}.onnx")
    if not model.exists():
        weedsight(args, *command, "-o", model)
    return model


def show(scores: dict[str, Any]) -> None:
    print("| Model |", " | ".join(COLUMNS.values()), "|")
    print("|---" * (1 + len(COLUMNS)) + "|")
    for name, result in scores.items():
        cells = ("-" if result[key] is None else f"{result[key]:.2f}" for key in COLUMNS)
        print(f"| {name} |", " | ".join(cells), "|")


def main() -> None:
    args = parse()
    data = args.data.resolve()
    folder = args.output / f"{args.labelled}-of-{data.name}-{digest(str(data))}"
    labelled, unlabelled = split(data, args.labelled, folder)

    recipe = ["--arch", args.teacher_arch, "--steps", args.teacher_steps, *args.teacher_options]
    recipe += ["--encoder", args.encoder] if args.encoder else []
    teachers = folder / f"teachers-{digest(recipe)}"
    ensemble = weedsight(args, "ensemble", labelled, *recipe, "-n", args.members, "-o", teachers)
    members = ensemble["members"]
    distill = ["distill", labelled, "--teacher", teachers, "--unlabelled", unlabelled]
    models = {
        "One teacher": teachers / "member-001.onnx",
        f"Ensemble of {members}": teachers,
        "Direct student": student(args, folder / "direct", ["train", "segment", labelled]),
        "Distilled student": student(args, folder / "distilled", distill, members),
        "Student on all labels": student(args, folder / "all", ["train", "segment", data / "train"]),
    }
    scores = {
        name: weedsight(args, "eval", model, data / "val", "--most-likely") for name, model in models.items()
    }
    direct, distilled, full = (result["miou"] for result in list(scores.values())[2:])
    recovered = 100 * (distilled - direct) / (full - direct) if full > direct else None
    results = {
        "settings": vars(args),
        "halves": ensemble.get("agreement"),
        "scores": scores,
        "recovered": recovered,
    }
    (folder / "results.json").write_text(json.dumps(results, indent=2, default=str) + "\n")

    show(scores)
    print(f"\n{args.teacher_arch} teachers of {args.teacher_steps} steps, students of {args.student_steps}.")
    if recovered is None:
        print("All labels gave no better mIoU than the few, so there is no gap to recover.")
    else:
        print(f"All labels add {full - direct:.2f} points of mIoU. Distillation recovers {recovered:.0f}%.")
    print(f"Every score is in {folder / 'results.json'}")


if __name__ == "__main__":
    main()
