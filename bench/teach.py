"""How well does `teach` do on fields that its starting model never saw?

Teaches each field in each way, with a script in the person's place, and scores the model with its default
decision. Results are kept in the output folder, so a second run goes on where the first one stopped.
It needs `cmake --build build --target weedsight bridge`.
"""

import argparse
import contextlib
import csv
import json
import random
import shutil
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import program
from bench.lesson import Answer, Lesson, Question

FIELDS = ("maize-rose", "bean", "carrot-cwfid", "maize-drone")
WAYS = {
    "untaught": "Untaught",
    "rows": "Rows alone",
    "questions": "30 questions answered",
    "taps": "30 random taps from a file",
    "mistakes": "30 questions, three answered wrongly",
    "masks": "Five full masks and `train segment`",
}
PICTURES, ANSWERS, MISTAKES, MASKS = 30, 30, 3, 5
BASE_SETS = ("peanut", "soy", "cauliflower", "sesame", "beet-bonn", "weeds-latvia", "seedlings-aarhus")
BASE_OPTIONS = (
    "--alpha 1.25 --mm-per-pixel 0.35,2.4,1.2,0.35,0.33,0.6,0.3,1 --model-scale 1 --any-light --mix-sets "
    "--small-plants 3 --memory 3000 --weights 32,30,7,6,7,7,6,5 --steps 7000 --batch 16 --crop-size 224 "
    "--lr 0.008 --weight-decay 0.03 --leave-out 20230103-GX010195_01780"
)
Mask = NDArray[np.uint8]


@dataclass
class Field:
    pictures: list[Path]
    scored: Path


def mask_path(picture: Path) -> Path:
    return picture.parent.parent / "masks" / f"{picture.stem}.png"


def mask_of(picture: Path) -> Mask:
    return np.array(Image.open(mask_path(picture)))


def spread(pictures: list[Path], count: int) -> list[Path]:
    return [pictures[(2 * i + 1) * len(pictures) // (2 * count)] for i in range(count)]


def gather(pictures: list[Path], part: Path) -> Path:
    for folder, files in (("images", pictures), ("masks", map(mask_path, pictures))):
        (part / folder).mkdir(parents=True, exist_ok=True)
        for file in files:
            shutil.copyfile(file, part / folder / file.name)
    return part


def divide(data: Path, folder: Path, develop: bool) -> Field:
    """A set without a train part is halved."""
    if not (data / "train").exists():
        pictures = sorted((data / "val" / "images").glob("[!.]*"))
        return Field(pictures[::2], gather(pictures[1::2], folder / data.name))
    pictures = sorted((data / "train" / "images").glob("[!.]*"))
    taught = spread(pictures, PICTURES)
    others = [picture for picture in pictures if picture not in taught]
    return Field(taught, gather(others, folder / data.name) if develop else data / "val")


def true_plants(mask: Mask) -> list[tuple[int, list[tuple[int, int]]]]:
    """The class and the pixels of each plant that the scores count."""
    plants = []
    for label in (1, 2):
        left = {(int(x), int(y)) for y, x in np.argwhere(mask == label)}
        while left:
            pixels = [left.pop()]
            for x, y in pixels:  # it grows meanwhile
                near = {(x + dx, y + dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1)} & left
                left -= near
                pixels.extend(near)
            if len(pixels) >= 0.0003 * mask.size:
                plants.append((label, sorted(pixels)))
    return sorted(plants)


def write_taps(field: Field, chance: random.Random, path: Path) -> Path:
    """On any pixel of plants that are all equally likely, drawn again until there are both kinds."""
    plants = [(picture.name, *plant) for picture in field.pictures for plant in true_plants(mask_of(picture))]
    drawn = chance.sample(plants, ANSWERS)
    while len({label for _, label, _ in drawn}) < 2:
        drawn = chance.sample(plants, ANSWERS)
    with path.open("w", newline="") as file:
        rows = [(name, *chance.choice(pixels), Answer(label).name.lower()) for name, label, pixels in drawn]
        csv.writer(file).writerows([("image", "x", "y", "label"), *rows])
    return path


def true_answer(field: Field, question: Question) -> Answer:
    """By the labels around the marked point, or failing that in the whole box."""
    mask = mask_of(field.pictures[question.picture])
    reach = min(mask.shape) // 80
    near = question.x - reach, question.y - reach, question.x + reach, question.y + reach
    for box in near, question.box:
        left, top, right, bottom = (max(round(side), 0) for side in box)
        counts = np.bincount(mask[top:bottom, left:right].ravel(), minlength=256)
        if counts[1] + counts[2] > counts.sum() / 10:
            return Answer.CROP if counts[1] >= counts[2] else Answer.WEED
    return Answer.SKIP if counts[255] else Answer.NOT_A_PLANT


def answer_questions(lesson: Lesson, field: Field, wrong_at: list[int]) -> float:
    """Returns the longest wait for a question, in processor seconds. A mistake swaps crop and weed."""
    longest, owed, question = 0.0, 0, lesson.ask()
    for number in range(ANSWERS):
        if question is None:
            break
        answer = true_answer(field, question)
        owed += number in wrong_at
        if owed and answer <= Answer.WEED:
            answer, owed = Answer(Answer.CROP + Answer.WEED - answer), owed - 1
        start = time.process_time()
        lesson.answer(question, answer)
        question = lesson.ask()
        longest = max(longest, time.process_time() - start)
    return longest


def teach(args: argparse.Namespace, field: Field, way: str, seed: int, model: Path) -> dict[str, Any]:
    chance, facts = random.Random(seed), {}
    common = "--from", args.base, "--seed", seed, "--threads", args.threads, "-o", model
    if way == "masks":
        part = gather(spread(field.pictures, MASKS), model.with_suffix("") / "train")
        program.command("train", "segment", part.parent, "--steps", args.mask_steps, "--int8", *common)
    elif way in ("rows", "taps"):
        how = (
            ("--rows",) if way == "rows" else ("--taps", write_taps(field, chance, model.with_suffix(".csv")))
        )
        facts = program.command("teach", *field.pictures, "--crop", "crop", *how, *common)
    else:
        lesson = Lesson(field.pictures, crop="crop", start=args.base, seed=seed, threads=args.threads)
        with contextlib.closing(lesson):
            wrong_at = chance.sample(range(ANSWERS - MISTAKES), MISTAKES * (way == "mistakes"))
            facts = {"question_s": answer_questions(lesson, field, wrong_at)}
            lesson.finish(model)
    return facts


def result_of(args: argparse.Namespace, name: str, way: str, seed: int) -> Any:
    kept = args.output / f"{name}-{way}-{seed}.json"
    if not kept.exists():
        field = divide(args.data / name, args.output, args.develop)
        model = args.base if way == "untaught" else kept.with_suffix(".onnx")
        try:
            facts = {} if way == "untaught" else teach(args, field, way, seed, model)
            result = facts | program.command("eval", model, field.scored, "--threads", args.threads)
        except program.WeedsightError as refusal:  # without a model, nothing is treated
            result = {"weeds_found": 0, "crops_harmed": 0, "refusal": str(refusal).strip()}
        kept.write_text(json.dumps(result))
    result = json.loads(kept.read_text())
    scores = f"{result['weeds_found']:.1f} found, {result['crops_harmed']:.1f} harmed"
    print(f"{kept.stem}: {result.get('refusal', scores)}", flush=True)
    return result


def train_base(args: argparse.Namespace) -> Path:
    synthetic, model = args.output / "synthetic", args.output / "base.onnx"
    if not synthetic.exists():
        program.command("generate", "-o", synthetic, "--train", 200, "--val", 0)
    if not model.exists():
        sets = [*(args.data / name for name in BASE_SETS), synthetic]
        program.command("train", "segment", *sets, *BASE_OPTIONS.split(), "-o", model, progress=True)
    return Path(model)


def show(args: argparse.Namespace, results: dict[tuple[str, str], list[Any]]) -> None:
    print("\nWeeds found / crop plants harmed, as means over the seeds, and the worst seed's harm\n")
    print("| |", " | ".join(args.fields), "| Mean found |\n|---|" + "---|" * (len(args.fields) + 1))
    for way in args.ways:
        found = [statistics.mean(r["weeds_found"] for r in results[way, name]) for name in args.fields]
        harms = [[r["crops_harmed"] for r in results[way, name]] for name in args.fields]
        cells = (
            f"{f:.0f} / {statistics.mean(h):.1f} ({max(h):.1f})" for f, h in zip(found, harms, strict=True)
        )
        print(f"| {WAYS[way]} |", " | ".join(cells), f"| {statistics.mean(found):.0f} |")
    if waits := [r["question_s"] for some in results.values() for r in some if "question_s" in r]:
        print(f"\nThe longest wait for a question took {1000 * max(waits):.0f} ms of processor time.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.teach", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of the data sets")
    add("--base", type=Path, help="a float model that saw none of the fields (default: train one)")
    add("--fields", nargs="+", default=FIELDS)
    add("--ways", nargs="+", default=list(WAYS), choices=WAYS)
    add("--seeds", type=int, default=3)
    add("--mask-steps", type=int, default=1000, help="of training on the full masks")
    add("--develop", action="store_true", help="score on the rest of train, so that val stays unseen")
    add("--threads", type=int, default=0)
    add("-o", "--output", type=Path, default=Path("runs/teach"))
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    args.base = args.base or train_base(args)
    results: dict[tuple[str, str], list[Any]] = {}
    for seed in range(1, args.seeds + 1):
        for way in args.ways:
            for name in args.fields * (seed == 1 or way != "untaught"):
                results.setdefault((way, name), []).append(result_of(args, name, way, seed))
    show(args, results)


if __name__ == "__main__":
    main()
