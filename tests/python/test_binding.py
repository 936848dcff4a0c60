"""The binding as a whole: its view of the headers, its docstrings and its memory."""

import doctest
import os
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from inputs import pixels

import weedsight
from weedsight import _control
from weedsight._library import FOLDER, ffi

ROOT = Path(__file__).parents[2]


def test_cffi_lays_out_every_struct_as_the_compiler_does():
    lines = [
        "#include <stddef.h>",
        *(f'#include "{header}"' for header in ROOT.glob("include/weedsight/*.h")),
    ]
    declared = "".join(header.read_text() for header in ROOT.glob("include/weedsight/*.h"))
    for name in ffi.list_types()[0]:
        kind = ffi.typeof(name)
        if name.startswith("ws_") and kind.kind == "struct" and f"struct {name} {{" in declared:
            facts = [f"offsetof({name}, {field}) == {at.offset}" for field, at in kind.fields]
            lines += [
                f'_Static_assert({fact}, "");' for fact in (f"sizeof({name}) == {ffi.sizeof(name)}", *facts)
            ]
    assert any("ws_control_input, pose" in line for line in lines)
    command = [os.environ.get("CC", "cc"), "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_every_kind_of_event_becomes_a_record():
    for kind in ffi.typeof("ws_event_kind").elements:
        record = _control.record_of_event(ffi.new("ws_event *", {"kind": kind})[0])
        assert len(record) > len(_control.EVENT_FIELDS) - len(_control.UNION)


@pytest.mark.filterwarnings("ignore::weedsight.PictureWarning")
def test_the_examples_in_the_docstrings_run(data, photo, lettuce):
    shutil.copy(photo, "photo.jpg")
    Path("data").symlink_to(data)
    Path("lettuce").symlink_to(lettuce)
    modules = [weedsight, *(import_module(f"weedsight.{path.stem}") for path in FOLDER.glob("_[a-z]*.py"))]
    results = [doctest.testmod(module, extraglobs={"weedsight": weedsight}) for module in modules]
    assert sum(result.attempted for result in results) > 10
    assert not any(result.failed for result in results)


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


@pytest.mark.filterwarnings("ignore::weedsight.PictureWarning")
def test_memory_stays_flat_with_new_models_and_ever_new_settings(photo):
    picture, model = np.ascontiguousarray(pixels(photo)), weedsight.load()
    most = len(os.sched_getaffinity(0)) + 8

    def work(scales):
        for scale in scales:
            model.segment(picture, mm_per_pixel=1 + scale / 1e4).overlay()
            weedsight.load().segment(picture, mm_per_pixel=1)

    work(range(most))
    before = resident_mb()
    work(range(most, most + 30))
    assert resident_mb() - before < 8
