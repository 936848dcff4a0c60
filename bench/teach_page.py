"""Goes through the teaching page in Chromium at a phone's size, and times each question.

A script answers from the masks of a generated field. The time runs from a tap until the next plant is drawn.
"""

import argparse
import io
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Page

from bench.label_page import Served, chromium
from bench.program import PROGRAM

PHONE: dict[str, Any] = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = 600_000
# The page ignores a tap that follows another at once. So its date leaps at each tap, and nothing waits.
LEAPING_DATE = """
    Object.assign(window, { dateMs: 0, leapMs: 500 });
    Date.now = () => dateMs;
    addEventListener("click", () => dateMs += leapMs, true);
"""


def true_answer(masks: Path, plant: dict[str, Any]) -> str:
    with Image.open(masks / Path(plant["name"]).with_suffix(".png").name) as mask:
        value = mask.getpixel((int(plant["point"][0] * mask.width), int(plant["point"][1] * mask.height)))
    return "crop" if value == 1 else "weed" if value == 2 else "skip"


def await_stage(page: Page, stage: str) -> None:
    page.wait_for_selector(f"body[data-stage={stage}]:not(.busy)", state="attached", timeout=PATIENCE_MS)


def shown(page: Page) -> dict[str, Any]:
    lesson: dict[str, Any] = page.evaluate("async () => (await import('/teach/main.js')).lesson.state")
    return lesson


def question(page: Page) -> dict[str, Any]:
    plant: dict[str, Any] = shown(page)["plants"][0]
    return plant


def tap(page: Page, selector: str, **where: Any) -> dict[str, Any]:
    """Returns the lesson that the page then shows."""
    with page.expect_request(lambda asked: "/api/lesson/" in asked.url):
        page.locator(selector).tap(**where)
    page.wait_for_selector("body:not(.busy)", state="attached", timeout=PATIENCE_MS)
    return shown(page)


def timed_answer_ms(page: Page, answer: str) -> float:
    return float(
        page.evaluate(
            """id => new Promise(resolve => {
                const start = performance.now(), { body } = document;
                const look = () => body.classList.contains("busy") || resolve(performance.now() - start);
                new MutationObserver(look).observe(body, { attributeFilter: ["class"] });
                document.getElementById(id).click();
            })""",
            answer,
        )
    )


def save_side_by_side(screens: list[bytes], path: Path) -> None:
    pictures = [Image.open(io.BytesIO(screen)) for screen in screens]
    (width, height), gap = pictures[0].size, 24
    sheet = Image.new("RGB", (len(pictures) * (width + gap) - gap, height), "white")
    for i, picture in enumerate(pictures):
        sheet.paste(picture, (i * (width + gap), 0))
    sheet.save(path, quality=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=30)
    parser.add_argument("--screens", type=Path, help="also train, and save a picture of three screens here")
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        generate = [str(PROGRAM), "generate", "--train", str(arguments.pictures), "--val", "0", "-o", folder]
        subprocess.run(generate, check=True, stdout=subprocess.DEVNULL)
        words = ["teach", "train/images", "--crop", "leek", "-o", "leek.onnx", *options]
        with Served(*words, cwd=Path(folder)) as served:
            page = browser.new_page(**PHONE, device_scale_factor=1.5)
            page.add_init_script(LEAPING_DATE)
            page.goto(served.url)
            await_stage(page, "asking")
            times, screens = [], []
            for i in range(30):
                times.append(timed_answer_ms(page, true_answer(Path(folder, "train/masks"), question(page))))
                if i == 11:
                    screens.append(page.screenshot())
            print(f"The next question: median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")
            if arguments.screens:
                for button, stage in ("#train", "last_look"), ("#finish", "done"):
                    tap(page, button)
                    await_stage(page, stage)
                    screens.append(page.screenshot())
                save_side_by_side(screens, arguments.screens)


if __name__ == "__main__":
    main()
