from pathlib import Path

import numpy as np
import pytest
from inputs import pixels, program

import weedsight
from weedsight import _control

MACHINE = """
[machine]
mode = fallow
odometry = poses
[camera]
source = program
size = 320x240
rate = 25 fps
height = 400 mm
view_width = 320 mm
[tools]
kind = nozzle
count = 6
spacing = 50 mm
width = 50 mm
distance = 250 mm
flow = 60 mL/min
rate = 400 L/ha
"""


@pytest.fixture
def machine():
    Path("machine.ini").write_text(MACHINE)
    return "machine.ini"


def drive(controller, photo, armed=True):
    """At 0.5 m/s, over a picture that repeats. Gives the plans by their times."""
    ground, plans = pixels(photo), {}
    (controller.arm if armed else controller.disarm)(0)
    for step in range(25):
        now_us = np.int64(40_000 * step)
        controller.feed_pose(now_us, 0, 20 * step, 0)
        controller.feed_frame(now_us, np.roll(ground, 20 * step, axis=0)[..., ::-1].copy(), bgr=True)
        plans[now_us] = controller.plan(now_us)
    return plans


def test_a_pass_sprays_reports_and_replays(machine, photo):
    events = []
    controller = weedsight.Controller(machine, on_event=events.append, record="pass", threads=1)
    assert controller.machine.cameras == [{"width_px": 320, "height_px": 240, "frames_per_s": 25}]
    plans = drive(controller, photo)
    summary = controller.finish()
    weeds, pulses = ([event for event in events if event.kind == kind] for kind in ("weed", "pulse"))
    assert sum(weed.treated for weed in weeds) == summary.weeds_treated > 0
    assert len(pulses) == summary.pulses > 0
    assert summary.distance_m == pytest.approx(0.48, abs=0.03)

    pulse = pulses[0]
    plan = plans[max(time_us for time_us in plans if time_us <= pulse.on_us)]
    assert (pulse.tool, pulse.on_us) in [(planned.tool, planned.on_us) for planned in plan.pulses]
    assert pulse.tool in plan.at(pulse.on_us).on
    assert plan.at(10**7) == {"on": [], "duty": [0] * 6, "pwm_hz": [0] * 6, "next_change_us": None}

    replayed = program("replay", "pass")
    assert (replayed["plans"], replayed["plans_changed"]) == (25, 0)
    with pytest.raises(ValueError, match="finished"):
        controller.plan(10**6)
    with pytest.raises(OSError, match="already holds"), weedsight.Controller(machine, record="pass") as again:
        again.arm(0)


def test_disarmed_it_holds_fire_and_says_why(machine, photo):
    events = []
    with weedsight.Controller(machine, on_event=events.append, threads=1) as controller:
        assert not any(plan.pulses for plan in drive(controller, photo, armed=False).values())
        assert "disarmed" in controller.status().holds
    assert "disarmed" in next(event.holds for event in events if event.kind == "hold")


def test_lifted_it_holds_fire(machine, photo):
    with weedsight.Controller(machine, threads=1) as controller:
        controller.set_lifted(0, True)
        assert not any(plan.pulses for plan in drive(controller, photo).values())
        assert controller.status().holds == ["lifted"]


def test_it_refuses_wrong_inputs_and_goes_on(machine):
    controller = weedsight.Controller(machine, threads=1)
    frame = np.zeros((240, 320, 3), np.uint8)
    with pytest.raises(weedsight.Error, match="320x240"):
        controller.feed_frame(0, frame[:100])
    with pytest.raises(ValueError, match=r"shape \(240, 320\)"):
        controller.feed_frame(0, frame, depth=np.zeros((2, 2), np.uint16))
    with pytest.raises(TypeError):
        controller.feed_frame(0.25, frame)
    controller.set_sensitivity(0, 0.25)
    controller.plan(0)
    assert controller.status().sensitivity == 0.25


def test_ctrl_c_in_the_middle_of_a_call_costs_no_event(machine, monkeypatch):
    def interrupted_once(_event):
        monkeypatch.undo()
        raise KeyboardInterrupt

    events = []
    controller = weedsight.Controller(machine, on_event=events.append, threads=1)
    monkeypatch.setattr(_control, "record_of_event", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        controller.plan(0)
    assert "hold" in [event.kind for event in events]
