"""`weedsight label` and a browser on its page, for the benchmark and the tests."""

import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from playwright.sync_api import Browser, Page, sync_playwright

from bench.program import PROGRAM


class Served:
    """A command that serves a page, on a free port of loopback unless it is given one."""

    def __init__(self, *words: str, port: int = 0, cwd: Path | None = None) -> None:
        command = [str(PROGRAM), *words, "--port", str(port)]
        self.process = subprocess.Popen(
            command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        assert self.process.stderr
        told = ""
        while not (found := re.search(r"Open (http://[^:]+:(\d+)\S*)", told)):
            told += (line := self.process.stderr.readline())
            if not line:
                self.kill()
                raise RuntimeError(told)
        self.url, self.port = found[1], int(found[2])

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            self.kill()


class Labeller(Served):
    def __init__(self, folder: Path, *options: str, port: int = 0) -> None:
        super().__init__("label", str(folder), *options, port=port)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


def settle(page: Page) -> None:
    """Waits until the picture is drawn and every edit is stored. The page's state is then `app`."""
    page.evaluate("""async () => {
        window.app = await (await import("/label/main.js")).started;
        const deadline = performance.now() + 60000;
        do {
            await new Promise(requestAnimationFrame);
            if (performance.now() > deadline) throw new Error("the page does not come to rest");
        } while (app.busy || app.view.frame || (app.sheet && app.sheet.saver.sending));
    }""")


def open_page(browser: Browser, url: str, **settings: Any) -> Page:
    page = browser.new_page(**{"viewport": {"width": 1440, "height": 900}, **settings})
    page.goto(url)
    settle(page)
    return page


def on_screen(page: Page, x: float, y: float) -> tuple[float, float]:
    """Where a point of the picture is in the window."""
    place = page.evaluate(
        """([x, y]) => {
            const stage = app.view.stage.getBoundingClientRect(), point = app.view.toScreen({x, y});
            return [stage.left + point.x, stage.top + point.y];
        }""",
        [x, y],
    )
    return place[0], place[1]


def drag(page: Page, *points: tuple[float, float]) -> None:
    """Through points of the picture. With one, it is a click."""
    first, *rest = (on_screen(page, *point) for point in points)
    page.mouse.move(*first)
    page.mouse.down()
    for place in rest:
        page.mouse.move(*place)
    page.mouse.up()
