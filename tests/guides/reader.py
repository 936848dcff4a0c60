"""Types a page's commands as its reader would. They come from the Markdown, so the two cannot drift apart."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from waiting import PATIENCE_S, wait_for

from bench.program import BUILD, ROOT

# What is changed in every page's commands. Runs get shorter, and servers stay on a free port of loopback.
CHANGES = [
    (r"--minutes \S+", "--steps 2"),
    (r"weedsight train (?!.*--steps).*", r"\g<0> --steps 2"),
    (r"weedsight train segment .*", r"\g<0> --batch 2 --size 64"),
    (r"weedsight train weigh .*", r"\g<0> --batch 4 --size 32 --alpha 0.25"),
    (r"weedsight bench .*", r"\g<0> --seconds 0.05"),
    (r"weedsight calibrate tools .*", r"\g<0> --pause 0 --seconds 0.01"),
    (r"weedsight (label|run(?!.*--check)) .*", r"\g<0> --port 0"),
    (r"--listen \S+", "--listen 127.0.0.1"),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    assert not re.search(r"^    (build/)?weedsight ", (ROOT / page).read_text(), re.MULTILINE), "use ```sh"
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s+)#.*", "", line))]


class Terminal:
    """One command, with a keyboard that stays open."""

    def __init__(self, reader, command):
        self.command, self.screen = command, reader.folder / ".screen"
        with open(self.screen, "w") as screen:
            self.process = subprocess.Popen(
                ["bash", "-o", "pipefail", "-c", command],
                cwd=reader.folder,
                env=reader.environment,
                stdin=subprocess.PIPE,
                stdout=screen,
                stderr=screen,
                start_new_session=True,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def __str__(self):
        return f"$ {self.command}\n{self.screen.read_text()}"

    def await_words(self, pattern):
        wait_for(lambda: self.process.poll() is not None or re.search(pattern, self.screen.read_text()))
        found = re.search(pattern, self.screen.read_text())
        assert found, str(self)
        return found[0]

    def type(self, line):
        os.write(self.process.stdin.fileno(), f"{line}\n".encode())

    def interrupt(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def finish(self):
        assert self.process.wait(PATIENCE_S) == 0, str(self)
        return self.screen.read_text()


class Reader:
    """Works in a folder that has the checkout's models, examples and build."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
        for name in "build", "examples", "models":
            (folder / name).symlink_to(ROOT / name)

    def run(self, command, attend=None):
        for pattern, replacement in CHANGES:
            command = re.sub(pattern, replacement, command)
        with Terminal(self, command) as terminal:
            if attend:
                attend(terminal)
            return terminal.finish()

    def follow(self, page, *, before=None, during=None, left_out=None):
        """Runs the page's commands in order, but for those that match `left_out`. `before` and `during` map
        a pattern to what the reader does before such a command, or at its terminal. Each must find one."""
        before, during, typed = before or {}, during or {}, commands(page)
        for pattern in *before, *during, left_out or ".":
            assert any(re.search(pattern, command) for command in typed), f"{page} has no {pattern}"

        def chosen(actions, command):
            return next((act for pattern, act in actions.items() if re.search(pattern, command)), None)

        for command in typed:
            if left_out and re.search(left_out, command):
                continue
            if prepare := chosen(before, command):
                prepare()
            self.run(command, chosen(during, command))
