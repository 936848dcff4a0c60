"""Times several sides in turns, so that a change in the machine's speed reaches them all."""

import contextlib
import multiprocessing
import os
import signal
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import numpy as np

PROCESSES = multiprocessing.get_context("forkserver")


class Unavailable(Exception):
    """A setting that this machine or this model does not have. Not worth a message."""


@dataclass
class Work:
    run: Callable[[], Any]
    result: Callable[[], Any]  # what the last run gave, for checking that the sides agree
    times_itself: bool = False  # then `run` returns its seconds


@dataclass(eq=False)
class Side:
    peer: str
    setting: str
    prepare: Callable[[], Work]  # called in the side's own process
    environment: Mapping[str, str] = field(default_factory=dict)
    result: Any = None
    turns_s: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.peer} {self.setting}".strip()

    @property
    def median_s(self) -> float:
        return float(np.median(self.turns_s))

    @property
    def spread(self) -> float:
        """Half the interquartile range of the turns, as a share of the median."""
        low, high = np.percentile(self.turns_s, [25, 75])
        return float(high - low) / 2 / self.median_s


def median_call_s(run: Callable[[], object], duration_s: float) -> float:
    marks = [time.perf_counter()]
    while len(marks) < 2 or marks[-1] - marks[0] < duration_s:
        run()
        marks.append(time.perf_counter())
    return float(np.median(np.diff(marks)))


def serve(side: Side, pipe: Connection) -> None:
    os.environ.update(side.environment)
    try:
        work = side.prepare()
        work.run()
        pipe.send(work.result())
    except Exception as error:  # a peer may refuse a model in any way
        pipe.send(error if isinstance(error, Unavailable) else RuntimeError(f"{error!r:.300}"))
        return
    while True:
        turn_s = pipe.recv()
        if turn_s:
            median_call_s(work.run, turn_s / 2)  # refills the caches and wakes the threads
        pipe.send(work.run() if work.times_itself else median_call_s(work.run, turn_s))


class Lane:
    """A side's process. It is stopped outside its turns, because several peers' idle threads spin."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.pipe, far_end = PROCESSES.Pipe()
        self.process = PROCESSES.Process(target=serve, args=(side, far_end))
        self.process.start()
        far_end.close()

    def send_signal(self, number: int) -> None:
        assert self.process.pid
        os.kill(self.process.pid, number)

    def ready(self) -> bool:
        try:
            self.side.result = self.pipe.recv()
        except EOFError:
            self.side.result = RuntimeError("its process died")
        if isinstance(self.side.result, Exception):
            return False
        self.send_signal(signal.SIGSTOP)
        return True

    def take_turn(self, turn_s: float) -> None:
        self.send_signal(signal.SIGCONT)
        self.pipe.send(turn_s)
        self.side.turns_s.append(self.pipe.recv())
        self.send_signal(signal.SIGSTOP)


@contextlib.contextmanager
def open_lane(side: Side) -> Iterator[Lane]:
    lane = Lane(side)
    try:
        yield lane
    finally:
        lane.process.kill()
        lane.process.join()
        lane.pipe.close()


def race(sides: Sequence[Side], rounds: int, turn_s: float) -> list[Side]:
    """Returns the sides that could run, with their results and times. A turn of 0 is exactly one call."""
    with contextlib.ExitStack() as stack:
        lanes: list[Lane] = []
        at_once = len(os.sched_getaffinity(0))
        for first in range(0, len(sides), at_once):
            starting = [stack.enter_context(open_lane(side)) for side in sides[first : first + at_once]]
            lanes += [lane for lane in starting if lane.ready()]
        order = np.random.default_rng(0)
        for _ in range(rounds):
            for index in order.permutation(len(lanes)):
                lanes[index].take_turn(turn_s)
    for side in sides:
        if isinstance(side.result, RuntimeError):
            if side.peer == "Weedsight":
                raise SystemExit(f"{side} failed: {side.result}")
            print(f"  skipped {side}: {side.result}", flush=True)
    return [lane.side for lane in lanes]


def agreeing(sides: Sequence[Side], disagreement: Callable[[Side], str]) -> list[Side]:
    """Drops peers whose answer is wrong, and stops if ours is. `disagreement` is empty for a right one."""
    kept = []
    for side in sides:
        if not (reason := disagreement(side)):
            kept.append(side)
        elif side.peer == "Weedsight":
            raise SystemExit(f"{side} disagrees: {reason}")
        else:
            print(f"  left out {side}: {reason}", flush=True)
    return kept
