"""A folder of JPEGs to mask files, timing the whole process."""

import functools
import itertools
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bench import bridge, frame, inputs, network, peers, program
from bench.inputs import Model
from bench.peers import Setting
from bench.plan import Plan
from bench.race import Side, Work, race
from bench.report import Report


def prepare(command: Sequence[object], scratch: Path, count: int) -> Work:
    """`command` lacks only its output folder, which is a new one each time."""
    outputs: list[Path] = []

    def run() -> None:
        outputs.append(Path(tempfile.mkdtemp(dir=scratch)))
        subprocess.run([*map(str, command), outputs[-1]], check=True, capture_output=True, cwd=program.ROOT)

    def result() -> bridge.Bytes:
        masks = sorted((outputs[-1] / "masks").iterdir())
        assert len(masks) == count
        return np.stack([np.array(Image.open(path)) for path in masks[:20]])

    return Work(run, result)


def best_peers(plan: Plan, model: Model) -> list[tuple[str, Setting]]:
    """The two fastest on one thread. The second may yet win, by starting sooner."""
    if "OpenCV" not in peers.installed():
        return []
    from bench.pipeline import padded_job

    entered = network.make_sides(plan.peers, padded_job(model, frame.WIDTH, frame.HEIGHT, threads=1))
    best: dict[str, Setting] = {}
    for side in sorted(network.race_networks(list(entered), rounds=3), key=lambda side: side.median_s):
        best.setdefault(side.peer, entered[side])
    return [(peer, setting) for peer, setting in best.items() if peer != "Weedsight"][:2]


def run(plan: Plan, report: Report) -> None:
    model, threads, count = plan.last_model(), max(plan.threads), 100 if plan.quick else 1000
    assert model.working_size  # read now, so that the script gets it ready
    with tempfile.TemporaryDirectory(dir=inputs.FILES) as name:
        scratch, pictures = Path(name), Path(name) / "pictures"
        pictures.mkdir()
        for index, path in zip(range(count), itertools.cycle(inputs.picture_files("train"))):
            (pictures / f"{index:04}.jpg").write_bytes(path.read_bytes())

        def side(peer: str, setting: str, *command: object) -> Side:
            return Side(peer, setting, functools.partial(prepare, command, scratch, count))

        options = ("-m", model.int8, "--no-overlays", "--threads", threads, "-o")
        sides = [side("Weedsight", "int8", program.PROGRAM, "segment", pictures, *options)]
        for peer, setting in best_peers(plan, model):
            (scratch / peer).write_bytes(pickle.dumps((peer, setting, model, threads)))
            sides.append(
                side(
                    peer, str(setting), sys.executable, "-m", "bench.folder_script", scratch / peer, pictures
                )
            )
        sides = frame.same_classes(race(sides, rounds=3, turn_s=0))
    work = f"{model.name}, {count} JPEGs of 640x480, {peers.count_threads(threads)}"
    report.record(work, sides)
    report.compare("Folder to mask files, against a Python script", work, sides[0], sides[1:])
