"""The README and the guides to data and models, on small synthetic pictures."""

import csv
import http.client
from urllib.parse import urlsplit

import cv2
import numpy as np
from synthetic_photos import soil


def generate(reader, folder, train=0, val=0):
    reader.run(f"weedsight generate --train {train} --val {val} --size 320x240 -o {folder}")


def visit(terminal):
    """Opens the labelling page and ends the program. tests/oracle paints on that page."""
    connection = http.client.HTTPConnection(urlsplit(terminal.await_words(r"http://\S+\s")).netloc)
    connection.request("GET", "/")
    assert connection.getresponse().status == 200
    connection.close()
    terminal.interrupt()


def rows(path):
    with open(path) as table:
        return list(csv.DictReader(table))


def test_readme(reader):
    generate(reader, "leek", train=6)
    reader.run("cp -r leek/train/images photos")
    # Those two are the stage `test`.
    reader.follow("README.md", during={" label ": visit}, left_out="^make (demo|test)$")
    assert len(rows(reader.folder / "results/summary.csv")) == 6
    assert (reader.folder / "leek.onnx").exists()


def test_a_new_crop(reader):
    generate(reader, "leek", train=6, val=2)
    reader.run("cp -r leek/val/images more-photos")
    reader.follow("docs/guides/teach-your-crop.md", during={" label ": visit})
    for name in "leek.onnx", "leek-float.onnx", "leek.html", "leek-careful.onnx", "leek-2.onnx":
        assert (reader.folder / name).exists()
    assert len(rows(reader.folder / "check/summary.csv")) == 2


def film_a_row(path, seed):
    ground = np.uint8(soil(seed, 320, 800)[..., None] * (150, 190, 230))
    for y in range(40, 800, 90):
        cv2.circle(ground, (100 + 120 * seed, y), 18, (40, 160, 50), -1)
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (320, 240))
    for row in range(0, 560, 20):
        video.write(ground[row : row + 240])
    video.release()


def test_data(reader):
    def accept_the_models_masks():
        reader.run("weedsight segment photos/images -o proposed && cp -r proposed/masks photos")

    for seed in 0, 1:
        film_a_row(reader.folder / f"row-{seed + 1}.mp4", seed)
    reader.follow(
        "docs/reference/data-sets.md", during={" label ": visit}, before={" split ": accept_the_models_masks}
    )
    assert list((reader.folder / "field/val/masks").iterdir())
    assert (reader.folder / "field-yolo/data.yaml").exists()


def test_weighing(reader):
    """Models this brief find plants only in the pictures that they learnt from."""
    generate(reader, "data/lettuce", train=10, val=1)
    reader.run("ln -s lettuce/train data/field && cp -r data/lettuce/train pass")
    reader.run("cp pass/images/*0001.jpg pass/images/0001.jpg && cp pass/depth/*0001.png pass/depth/0001.png")
    reader.run("cp examples/product.ini .")
    briefly = "--steps 200 --batch 4 --size 192 --crop-size 96 --lr 0.01 --set-aside 0 --float"
    reader.run(f"weedsight train detect data/field --from models/field-float.onnx {briefly} -o weeds.onnx")
    reader.run("weedsight train weigh data/field --species rosette -o dock.onnx")
    reader.run("weedsight train weigh data/field --species broadleaf -o thistle.onnx")
    reader.run("weedsight train weigh data/field -o weights.onnx")
    reader.follow("docs/reference/weighing.md")
    assert any(row["grams"] and float(row["l_per_ha"]) for row in rows(reader.folder / "doses/weights.csv"))
    assert (reader.folder / "report.html").exists()
