"""The controller of a weeding machine: frames and sensor readings in, pulses for the tools out."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import ArgumentError
from ._library import FilePath, Handle, call, ffi, from_path, lib
from ._pictures import Picture, Pixels, checked
from ._records import Record, plain, record_of

# An event ends in a union, which has one member for each kind.
EVENT_FIELDS = dict(ffi.typeof("ws_event").fields)
UNION = [name for name, field in EVENT_FIELDS.items() if field.offset == EVENT_FIELDS["weed"].offset]


def record_of_event(event: Any) -> Record:
    record = record_of(event, *UNION)
    [name] = [name for name in UNION if name.startswith(record.kind)]
    details = plain(getattr(event, name), EVENT_FIELDS[name].type, name)
    record.update(details if isinstance(details, Record) else {name: details})
    return record


class EventQueue:
    """Takes events while the library is at work. No exception can pass through C, so one waits here."""

    def __init__(self) -> None:
        self.events: list[Record] = []
        self.failure: BaseException | None = None

    def take(self, _context: Any, event: Any) -> None:
        self.events.append(record_of_event(event[0]))

    def keep_failure(self, _kind: type, failure: BaseException, trace: TracebackType) -> None:
        """Ctrl-C during a frame is raised as soon as `take` starts, and must not cost the event."""
        self.failure = failure
        self.take(None, trace.tb_frame.f_locals["event"])


def end_recording(recorder: Any, last_us: list[int]) -> None:
    """For a controller that is dropped before it is finished."""
    lib.ws_recorder_finish(recorder[0], last_us[0], ffi.NULL)


class Plan:
    """What each tool does over the next moments. It never changes, so any thread may read it."""

    def __init__(self, plan: Any) -> None:
        self._plan = plan

    @property
    def pulses(self) -> list[Record]:
        """Each has its `tool`, the times `on_us` and `off_us` to switch that, its `duty` and `pwm_hz`."""
        tools = enumerate(self._plan.tools[0 : self._plan.tool_count])
        return [
            Record(tool=tool, **record_of(pulse))
            for tool, own in tools
            for pulse in own.pulses[0 : own.count]
        ]

    def at(self, now_us: int) -> Record:
        """The tools that are `on`, each tool's `duty` and `pwm_hz`, and the `next_change_us` or None."""
        states = lib.ws_plan_at(self._plan, now_us)
        change_us = states.next_change_us if states.next_change_us < np.iinfo(np.int64).max else None
        count = self._plan.tool_count
        return Record(
            on=[tool for tool in range(count) if states.on[tool]],
            duty=list(states.duty[0:count]),
            pwm_hz=list(states.pwm_hz[0:count]),
            next_change_us=change_us,
        )


class Controller:
    """Turns a robot's frames, and its poses if it has them, into pulses for its tools.

    It touches no device or clock. **Switching the tools, and making them safe if your program dies, is your
    job.** Times are whole microseconds on one steady clock, such as `time.monotonic_ns() // 1000`. Cameras
    and tools count from 0. It starts disarmed. Threads that share a controller take turns.

    Args:
        machine: The path of the machine file.
        on_event: Called with a record for each weed, pulse, missed stretch, and change of holds or warnings.
        record: A new folder, to record the pass in for `weedsight replay`.
        dry_run: No real tool follows the plans, so the machine need not name a crop that its model knows.
        threads: That share each network's work; 0 for one per core.

    >>> with weedsight.Controller(weedsight.EXAMPLES / "robot.ini") as controller:
    ...     controller.arm(0)
    ...     controller.feed_pose(0, x_mm=0, y_mm=0, turn_rad=0)
    ...     plan = controller.plan(0)
    >>> plan.at(0).on, "no_frames" in controller.status().holds
    ([], True)
    """

    machine: Record
    """Its `tool_count`, whether it `takes_poses`, and the size and rate of its `cameras`."""

    def __init__(
        self,
        machine: FilePath,
        *,
        on_event: Callable[[Record], object] | None = None,
        record: FilePath | None = None,
        dry_run: bool = False,
        threads: int = 0,
    ) -> None:
        self._file = Handle("ws_machine_file", lib.ws_machine_file_read, from_path(machine))
        described = lib.ws_machine_of(self._file.pointer)
        self.machine = record_of(lib.ws_machine_describe(described))
        del self.machine.cameras[self.machine.camera_count :]
        self._on_event, self._queue, self._lock = on_event, EventQueue(), threading.Lock()
        take = ffi.callback("void(void *, ws_event *)", self._queue.take, onerror=self._queue.keep_failure)
        settings = {
            "threads": threads,
            "dry_run": dry_run,
            "events": {"take": take if on_event else ffi.NULL},
        }
        options = ffi.new("ws_controller_options *", settings)
        self._handle = Handle("ws_controller", lib.ws_controller_create, described, options, borrowed=take)
        self._folder, self._recorder = from_path(record), ffi.new("ws_recorder **")
        self._last_us = [0]  # of the last plan
        weakref.finalize(self, end_recording, self._recorder, self._last_us).atexit = False
        self._finished = False

    def __enter__(self) -> "Controller":
        return self

    def __exit__(self, *_: object) -> None:
        if not self._finished:
            self.finish()

    @contextmanager
    def _turn(self, time_us: int) -> Iterator[Any]:
        """Gives the controller to one thread, and afterwards passes on what it has reported."""
        with self._lock:
            if self._finished:
                raise ArgumentError("this pass is finished; make a new controller")
            if self._folder and not self._recorder[0]:
                self._finished = True  # unless the recording can be started
                call(lib.ws_recorder_start, self._file.pointer, self._folder, time_us, self._recorder)
                self._finished, self._last_us[0] = False, time_us
            yield self._handle.pointer
            events, self._queue.events = self._queue.events, []
            failure, self._queue.failure = self._queue.failure, None
        for event in events:
            if self._on_event:
                self._on_event(event)
        if failure:
            raise failure

    def _feed(self, kind: int, time_us: int, **fields: Any) -> None:
        reading = ffi.new("ws_control_input *", {"kind": kind, "time_us": time_us, **fields})
        with self._turn(time_us) as controller:
            call(lib.ws_controller_feed, controller, reading)
            lib.ws_recorder_add_input(self._recorder[0], reading)

    def feed_frame(
        self,
        time_us: int,
        picture: Picture,
        *,
        camera: int = 0,
        bgr: bool = False,
        depth: NDArray[np.uint16] | None = None,
        depth_unit_mm: float = 1,
    ) -> None:
        """An array or PIL image, at the middle of its exposure. `depth` is registered to it."""
        pixels = Pixels(picture, bgr)
        frame = {"colour": pixels.frame()[0]}
        if depth is not None:
            depth = np.require(
                checked(depth, np.uint16, pixels.array.shape[:2], "depth"), requirements=["C", "A"]
            )
            frame |= {"depth": ffi.from_buffer("uint16_t[]", depth), "depth_unit_mm": depth_unit_mm}
        self._feed(lib.WS_INPUT_FRAME, time_us, camera=camera, frame=frame)

    def feed_pose(self, time_us: int, x_mm: float, y_mm: float, turn_rad: float) -> None:
        """For a machine with `odometry = poses`, ten or more times a second. A turn of 0 faces along y."""
        self._feed(lib.WS_INPUT_POSE, time_us, pose={"x_mm": x_mm, "y_mm": y_mm, "turn_rad": turn_rad})

    def feed_wheel(self, time_us: int, pulses: int) -> None:
        """The wheel's count since any moment. Send it about every 20 ms, at rest too."""
        self._feed(lib.WS_INPUT_WHEEL, time_us, wheel_pulses=pulses)

    def feed_speed(self, time_us: int, speed_mm_s: float) -> None:
        """The speed from GNSS, which stands in for a wheel."""
        self._feed(lib.WS_INPUT_SPEED, time_us, speed_mm_s=speed_mm_s)

    def feed_height(self, time_us: int, height_mm: float, *, camera: int | None = None) -> None:
        """Of a lens above the ground. Without `camera` it is the first one's, and moves them all."""
        self._feed(lib.WS_INPUT_HEIGHT, time_us, height_mm=height_mm, camera=-1 if camera is None else camera)

    def set_lifted(self, time_us: int, lifted: bool) -> None:
        """From a work switch. While the boom is lifted the tools hold, and the ground is forgotten."""
        self._feed(lib.WS_INPUT_LIFTED, time_us, lifted=lifted)

    def open_sections(self, time_us: int, sections: Iterable[int]) -> None:
        """Opens these sections, which count from 1 as in the machine file, and closes the others."""
        self._feed(lib.WS_INPUT_SECTIONS, time_us, sections=sum({1 << (int(n) - 1) for n in sections}))

    def set_sensitivity(self, time_us: int, sensitivity: float) -> None:
        """From 0 to 1."""
        self._feed(lib.WS_INPUT_SENSITIVITY, time_us, sensitivity=sensitivity)

    def arm(self, time_us: int) -> None:
        """Lets the tools act."""
        self._feed(lib.WS_INPUT_ARM, time_us, armed=True)

    def disarm(self, time_us: int) -> None:
        """Holds the tools off, from the next plan on."""
        self._feed(lib.WS_INPUT_ARM, time_us, armed=False)

    def plan(self, now_us: int) -> Plan:
        """Takes it that the last plan was followed until now, and makes the next. Call it every 50 ms or
        sooner. A plan that is not replaced ends with every tool off."""
        plan = ffi.new("ws_plan *")
        with self._turn(now_us) as controller:
            lib.ws_controller_plan(controller, now_us, plan)
            lib.ws_recorder_add_plan(self._recorder[0], now_us, plan)
            self._last_us[0] = now_us
        return Plan(plan)

    def status(self) -> Record:
        """As of the last plan. `holds` names the reasons why tools are held off."""
        status = ffi.new("ws_controller_status *")
        with self._lock:
            lib.ws_controller_describe(self._handle.pointer, status)
        record = record_of(status[0], "cameras")
        record["cameras"] = [record_of(camera) for camera in status.cameras[0 : self.machine.camera_count]]
        return record

    def finish(self, now_us: int | None = None) -> Record:
        """Ends the pass, by default at the last plan, and gives its summary. A `with` block does this too.

        It reports the weeds that have not reached the tools, and completes the recording.
        """
        now_us = self._last_us[0] if now_us is None else now_us
        with self._turn(now_us) as controller:
            lib.ws_controller_finish(controller, now_us)
            self._finished = True
            recorder, self._recorder[0] = self._recorder[0], ffi.NULL
            call(lib.ws_recorder_finish, recorder, now_us)
        summary: Record = self.status().summary
        return summary
