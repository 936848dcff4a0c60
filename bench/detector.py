"""A detector, from a picture to its plants, against the network alone of YOLO11n at 320x320.

    python -m bench.detector models/soy-detector.onnx PICTURE

YOLO11n has three classes, as for soy, and random weights, which take as long as trained ones. Each runtime
enters in float and with its own int8 quantiser.
"""

import argparse
import functools
import json
from pathlib import Path

import numpy as np
from PIL import Image

from bench import bridge, inputs, peers
from bench.inputs import Model
from bench.peers import Job, Setting
from bench.race import Side, Work, race
from bench.report import Report
from bench.yolo import blotches, export_random, import_ultralytics

SIZE = 320
QUANTISED = {"ONNX Runtime": "ort.onnx", "OpenVINO": "nncf.xml"}


def export_yolo(path: Path) -> None:
    folder = path.parent
    layers = import_ultralytics(folder).YOLO("yolo11n.yaml").model.yaml | {"nc": 3}
    path.with_suffix(".yaml").write_text(json.dumps(layers))  # JSON is YAML too
    export_random(str(path.with_suffix("")), folder, blotches(SIZE, SIZE), imgsz=SIZE)


def quantize(peer: str, picture: Path, source: Path, target: Path) -> None:
    samples = [inputs.planar(inputs.read_picture(picture, SIZE, SIZE))]
    peers.module(peer).quantize(source, target, samples)


def prepare_peer(peer: str, setting: Setting, yolo: Path, picture: Path, threads: int) -> Work:
    int8 = yolo
    if setting.precision == "int8":
        int8 = inputs.cached(yolo, QUANTISED[peer], functools.partial(quantize, peer, picture))
    network = peers.open_network(peer, setting, Job(Model("YOLO11n", yolo, int8), SIZE, SIZE, threads))
    network.feed(inputs.read_picture(picture, SIZE, SIZE))
    return Work(network.run, lambda: network.read().shape)


def prepare_ours(model: Path, picture: Path, threads: int) -> Work:
    detector = bridge.Detector(model, threads, np.array(Image.open(picture).convert("RGB")))
    return Work(detector.run, lambda: detector.plants.value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()
    yolo = inputs.made_once("yolo11n-3-classes.onnx", export_yolo)
    report = Report()
    for threads in options.threads:
        ours = Side("Weedsight", "", functools.partial(prepare_ours, options.model, options.picture, threads))
        rivals = [
            Side(
                peer,
                str(setting),
                functools.partial(prepare_peer, peer, setting, yolo, options.picture, threads),
            )
            for peer in QUANTISED
            if peer in peers.installed()
            for setting in peers.settings(peer)
            if not setting.own_quantiser  # the int8 file is the peer's own already
        ]
        sides = race([ours, *rivals], options.rounds, turn_s=0.1)
        work = f"{options.model.name}, {ours.result} plants, {peers.count_threads(threads)}"
        report.record(work, sides)
        report.compare(f"Picture to plants, against YOLO11n at {SIZE}x{SIZE}", work, ours, sides[1:])
    report.finish(inputs.FILES / "detector.json")


if __name__ == "__main__":
    main()
