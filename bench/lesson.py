"""The calls of weedsight/teach.h that a benchmark needs to stand in for a person."""

import ctypes as c
import enum
import os
from pathlib import Path
from typing import Any

from bench import bridge


class Answer(enum.IntEnum):
    CROP = 1
    WEED = 2
    NOT_A_PLANT = 3
    SKIP = 4


class Options(c.Structure):
    _fields_ = (
        ("crop", c.c_char_p),
        ("taps", c.c_char_p),
        ("rows", c.c_bool),
        ("start", c.c_char_p),
        ("teacher", c.c_char_p),
        ("large", c.c_bool),
        ("mm_per_pixel", c.c_double),
        ("minutes", c.c_double),
        ("max_pictures", c.c_int),
        ("threads", c.c_int),
        ("seed", c.c_uint64),
        *((name, c.c_void_p) for name in ("progress", "note", "context")),
        ("steps", c.c_int),
    )


class Question(c.Structure):
    _fields_ = (
        ("plant", c.c_int),
        ("picture", c.c_int),
        ("box", c.c_float * 4),
        *((name, c.c_float) for name in ("x", "y", "weed_probability")),
        ("verdict", c.c_int),
        ("answer", c.c_int),
    )


class Lesson:
    """Has studied `pictures`, all of them and in that order. Close it after use."""

    def __init__(self, pictures: list[Path], **options: Any) -> None:
        self.handle = c.c_void_p()
        texts = {key: os.fsencode(value) for key, value in options.items() if isinstance(value, str | Path)}
        chosen = Options(max_pictures=len(pictures), **(options | texts))
        bridge.call("ws_lesson_open", c.byref(chosen), c.byref(self.handle))
        for picture in pictures:
            bridge.call("ws_lesson_add", self.handle, os.fsencode(picture), None)
        bridge.call("ws_lesson_study", self.handle)

    def ask(self) -> Question | None:
        question, ask = Question(), bridge.library().ws_lesson_ask
        ask.restype = c.c_bool
        return question if ask(self.handle, c.byref(question)) else None

    def answer(self, question: Question, answer: Answer) -> None:
        bridge.call("ws_lesson_answer", self.handle, question.plant, int(answer))

    def finish(self, model: Path) -> None:
        bridge.call("ws_lesson_finish", self.handle, os.fsencode(model), None)

    def close(self) -> None:
        bridge.library().ws_lesson_free(self.handle)
