"""The manual as a whole: its links lead somewhere, its options exist, and every guide has a test."""

import re
import subprocess

import pytest
from reader import blocks, commands, page_of

from bench.program import PROGRAM, ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, ROOT / "models/README.md"]
FOLLOWED = [ROOT / "README.md", *sorted(ROOT.glob("docs/guides/**/*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text())


def links(page):
    found = re.findall(r'(?:\]\(|src=")([^)"\s]+)', re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link.partition("#")[::2] for link in found if "://" not in link]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {ROOT / path for path, _ in links(ROOT / "README.md")}


def test_pages_that_the_code_names_exist():
    files = [ROOT / "Makefile"]
    for folder in "src", "include", "examples", "packaging", "scripts", "bench", "web":
        files += [path for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"]
    named = {name for file in files for name in re.findall(rb"docs/[\w/-]+\.\w+", file.read_bytes())}
    assert named
    assert not [name for name in named if not (ROOT / name.decode()).exists()]


@pytest.mark.parametrize("page", FOLLOWED, ids=lambda page: page.stem)
def test_a_reader_follows_the_page(page):
    """That reader's fixture then sees to it that no fenced block is left out."""
    tests = [file for file in ROOT.glob("tests/guides/test_*.py") if page_of(file) == page]
    assert any(re.search(r"(?m)^def test_\w+\(reader\)", file.read_text()) for file in tests)
    assert not re.search(r"(?m)^(    |\t|~~~)|```", prose(page)), "put code in a block such as ```sh"


def test_the_options_in_other_pages_examples_exist():
    text = "".join(text for page in PAGES for language, text in blocks(page) if language == "sh")
    uses = re.findall(r"weedsight ((?:train |dataset |calibrate )?\w+) (.*)", "\n".join(commands(text)))
    assert uses
    for command, arguments in uses:
        manual = subprocess.check_output([PROGRAM, *command.split(), "--help"], text=True)
        assert set(re.findall(r"--[\w-]+", arguments)) <= set(re.findall(r"--[\w-]+", manual)), command
