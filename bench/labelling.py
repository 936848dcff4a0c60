"""Measures the labelling page in Chromium, on copies of a part's images.

user    the actions that bench/label_user.js needs to reach 90% mIoU, from the proposal and from a blank mask
edit    the time from an input event to the end of the frame that draws it, on a 12-megapixel picture
folder  the time from starting the program to the first picture with its proposal, among 20,000
"""

import argparse
import base64
import os
import shutil
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from playwright.sync_api import Browser, Page

from bench.label_page import Labeller, chromium, drag, open_page, settle

GOAL_MIOU = 90
MOST_ACTIONS = 300
FOLDER_SIZE = 20_000

# The page asks for its frame first, so a task queued from this one runs when that has been drawn.
TIME_EVENTS = """() => {
    window.delays = [];
    for (const type of ["pointerdown", "pointermove", "pointerup", "keydown"])
        addEventListener(type, ({timeStamp}) => app.view.frame && requestAnimationFrame(() =>
            scheduler.postTask(() => delays.push(performance.now() - timeStamp), {priority: "user-blocking"})
        ));
}"""
LARGEST_PLANT = """async () => {
    const {regionsOf} = await import("/label/paint.js");
    return regionsOf(app.sheet.mask).sort((a, b) => b.area - a.area)[0];
}"""


def miou(mask: NDArray[np.uint8], truth: NDArray[np.uint8]) -> float:
    mask, truth = mask[truth != 255], truth[truth != 255]
    present = [c for c in range(3) if (mask == c).any() or (truth == c).any()]
    return 100 * statistics.mean(
        float(((mask == c) & (truth == c)).sum() / ((mask == c) | (truth == c)).sum()) for c in present
    )


def correct(page: Page, folder: Path, image: Path, blank: bool, traces: bool) -> list[str] | None:
    """The tools of the user's actions, or None if the mask that it then confirms is short of the goal."""
    truth = np.array(Image.open(image.parent.parent / "masks" / f"{image.stem}.png"))
    page.evaluate("name => app.go(app.queue.names.indexOf(name))", image.stem)
    settle(page)
    task = {
        "truthText": base64.b64encode(np.minimum(truth, 3).tobytes()).decode(),
        "blank": blank,
        "traces": traces,
        "goal": GOAL_MIOU,
        "mostActions": MOST_ACTIONS,
    }
    script = (Path(__file__).parent / "label_user.js").read_text()
    tools: list[str] = page.evaluate(f"task => {{ {script}\n return correct(task); }}", task)
    page.keyboard.press("Enter")
    settle(page)
    stored = np.array(Image.open(folder / "masks" / f"{image.stem}.png"))
    return tools if miou(stored, truth) >= GOAL_MIOU - 1e-9 else None


def measure_user(browser: Browser, folder: Path, images: list[Path], traces: bool) -> None:
    for image in images:
        shutil.copy(image, folder)
    medians = []
    with Labeller(folder) as labeller:
        page = open_page(browser, labeller.url)
        for start, blank in (("the proposal", False), ("a blank mask", True)):
            runs = [correct(page, folder, image, blank, traces) for image in images]
            counts = [MOST_ACTIONS if tools is None else len(tools) for tools in runs]
            low, median, high = np.percentile(counts, [25, 50, 75])
            medians.append(median)
            used = Counter(tool for tools in runs for tool in tools or [])
            print(f"From {start}: median {median:g} actions (quartiles {low:g} and {high:g})")
            print(f"  {runs.count(None)} of {len(runs)} images fell short; tools: {dict(used.most_common())}")
        page.close()
    print(f"Ratio of the medians: {medians[0] / medians[1]:.2f}")


def measure_edit(browser: Browser, folder: Path, images: list[Path], _: bool) -> None:
    Image.open(images[0]).resize((4000, 3000), Image.Resampling.BICUBIC).save(folder / "a.jpg", quality=92)
    with Labeller(folder) as labeller:
        page = open_page(browser, labeller.url)
        plant = page.evaluate(LARGEST_PLANT)
        seed = (plant["seed"]["x"] + 0.5, plant["seed"]["y"] + 0.5)
        page.evaluate(TIME_EVENTS)
        edits = {
            f"Flip a plant of {plant['area']:,} pixels": "f",
            "Undo": "z",
            "Brush": "b",
            "Green brush": "g",
        }
        for name, key in edits.items():
            page.keyboard.press("f" if key == "z" else key)
            settle(page)
            page.evaluate("delays.length = 0")
            for turn in range(20):
                if key == "z":
                    page.keyboard.press("z")
                elif key == "f":
                    drag(page, seed)
                else:
                    drag(page, *((200 + 400 * step, 100 + 120 * turn + 40 * step) for step in range(10)))
                settle(page)
            delays = page.evaluate("delays")
            print(f"{name}: median {np.median(delays):.0f} ms, worst {max(delays):.0f} ms")
        page.close()


def measure_folder(browser: Browser, folder: Path, images: list[Path], _: bool) -> None:
    copies = [shutil.copy(image, folder) for image in images]
    for i in range(len(copies), FOLDER_SIZE):
        os.link(copies[i % len(copies)], folder / f"copy-{i}{images[0].suffix}")
    seconds = []
    for _turn in range(5):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        start = time.perf_counter()
        with Labeller(folder) as labeller:
            page.goto(labeller.url)
            settle(page)
            seconds.append(time.perf_counter() - start)
            assert page.evaluate("app.sheet && app.queue.order.length") == FOLDER_SIZE
        page.close()
    print(f"{FOLDER_SIZE:,} images open in {np.median(seconds):.2f} s (worst of 5: {max(seconds):.2f} s)")


def main() -> None:
    sections = {"user": measure_user, "edit": measure_edit, "folder": measure_folder}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", type=Path, help="with images/ and masks/, such as data/peanut/val")
    parser.add_argument("--section", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--brushes-only", action="store_true", help="the user traces no outlines")
    parser.add_argument("--every", type=int, default=1, help="take only every so many images")
    arguments = parser.parse_args()
    images = sorted((arguments.part / "images").glob("[!.]*"))[:: arguments.every]
    with chromium() as browser:
        for name in arguments.section:
            with tempfile.TemporaryDirectory() as folder:
                sections[name](browser, Path(folder), images, not arguments.brushes_only)


if __name__ == "__main__":
    main()
