"""Types a page's commands as its reader would. They come from the Markdown, so the two cannot drift apart."""

import os
import re
import signal
import subprocess
from contextlib import suppress

from waiting import PATIENCE_S, wait_for

from bench.program import BUILD, ROOT

# The stages `test` and `wheel` of .ci/run do these. Every other command is run here.
RUN_ELSEWHERE = {"make demo", "make test"}
RUN_ELSEWHERE |= {
    "scripts/install-packages wheel",
    "pip install .",
    "make wheel",
    "pip install dist/weedsight-*.whl",
}

BRIEF_DETECTOR = "--steps 200 --batch 4 --size 192 --crop-size 96 --lr 0.01 --set-aside 0 --float"

# What is changed in every page's commands. Runs get shorter, and servers stay on a free port of loopback.
CHANGES = [
    (r"generate --train \d+ --val \d+ -o", "generate --train 10 --val 1 --size 320x240 -o"),
    (r"(train detect .*)--minutes \S+", rf"\1{BRIEF_DETECTOR}"),
    (r"--minutes \S+", "--steps 2"),
    (r"weedsight teach .*", r"\g<0> --steps 2 --port 0"),
    (r"weedsight train (?!.*--steps).*", r"\g<0> --steps 2"),
    (r"weedsight train segment .*", r"\g<0> --batch 2 --size 64"),
    (r"weedsight train weigh .*", r"\g<0> --batch 4 --size 32 --alpha 0.25"),
    (r"weedsight simulate .*", r"\g<0> --metres 2"),
    (r"weedsight calibrate tools .*", r"\g<0> --pause 0 --seconds 0.01"),
    (r"weedsight (label|run(?!.*--check)) .*", r"\g<0> --port 0"),
    (r"--listen \S+", "--listen 127.0.0.1"),
]


def page_of(test_file):
    """test_a_task.py follows docs/guides/a-task.md."""
    name = test_file.stem.removeprefix("test_").replace("_", "-")
    return ROOT / ("README.md" if name == "readme" else f"docs/guides/{name}.md")


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text())


def commands(block):
    lines = block.replace("\\\n", "").splitlines()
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

    def __init__(self, folder, page):
        self.folder, self.page, self.unread = folder, page, blocks(page)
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

    def take(self, language):
        taken = [text for kind, text in self.unread if kind == language]
        self.unread = [block for block in self.unread if block[0] != language]
        return taken

    def block(self, language):
        """The page's one block in this language, for the reader to save."""
        [text] = self.take(language)
        return text

    def follow(self, *, before=None, during=None):
        """Runs the page's commands in order. `before` and `during` map a pattern to what the reader does
        before such a command, or at its terminal. Each must find one."""
        before, during, typed = before or {}, during or {}, commands("".join(self.take("sh")))
        for pattern in *before, *during, ".":
            assert any(re.search(pattern, command) for command in typed), f"{self.page.name} has no {pattern}"

        def chosen(actions, command):
            return next((act for pattern, act in actions.items() if re.search(pattern, command)), None)

        for command in typed:
            if command in RUN_ELSEWHERE:
                continue
            if prepare := chosen(before, command):
                prepare()
            self.run(command, chosen(during, command))
