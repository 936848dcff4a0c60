"""How well does `train weigh` do from a few plants? Draws them from train at random, and scores on val."""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from bench.program import command


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a data set with one plant in each picture, such as lettuce")
    parser.add_argument("--plants", type=int, default=15)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--part", default="val", help="to score on")
    args = parser.parse_args()
    train = args.data.resolve() / "train"
    heading, *rows = (train / "weights.csv").read_text().splitlines()
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        few, model = Path(folder, "few"), Path(folder, "few.onnx")
        few.mkdir()
        for name in "images", "depth", "camera.json":
            (few / name).symlink_to(train / name)
        for draw in range(args.draws):
            drawn = random.Random(draw).sample(rows, args.plants)
            (few / "weights.csv").write_text("\n".join([heading, *drawn, ""]))
            command("train", "weigh", few, "--method", "size", "--threads", 1, "-o", model)
            scores.append(command("eval", model, args.data / args.part, "--threads", 1))
    for name, values in {
        "MAPE, %": [score["mape"] for score in scores],
        "MAPE without names, %": [score["unnamed"]["mape"] for score in scores if "unnamed" in score],
        "Inside the 90% interval, %": [score["coverage"] for score in scores],
        "Plants scored": [score["plants"] for score in scores],
    }.items():
        mean, median = statistics.mean(values), statistics.median(values)
        print(f"{name}: mean {mean:.1f}, median {median:.1f}, from {min(values):.1f} to {max(values):.1f}")


if __name__ == "__main__":
    main()
