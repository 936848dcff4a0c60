"""The real program on fake devices, against real mosquitto and gpsd on free ports of loopback."""

import json
import os
import pty
import re
import socket
import subprocess
import tty
from contextlib import contextmanager
from functools import reduce

from test_cab_page import MACHINE, running
from waiting import wait_for

SERVERS = os.environ | {"PATH": f"{os.environ['PATH']}:/usr/sbin", "GPSD_SHM_KEY": "0x57534754"}
# So that, with that key, gpsd stays out of the shared memory of one that the computer itself runs.
NOT_ROOT = {"user": "nobody"} if os.getuid() == 0 else {}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def started(command, port=None, **options):
    process = subprocess.Popen(list(map(str, command)), env=SERVERS, **options)
    try:
        wait_for(lambda: not port or process.poll() is not None or listens(port))
        assert process.poll() is None
        yield process
    finally:
        process.terminate()
        process.wait(60)


def warnings(machine):
    return {warning["name"] for warning in machine.status()["warnings"]}


class Broker:
    def __init__(self, folder, prefix):
        self.folder, self.prefix, self.port = folder, prefix, free_port()
        self.client = ["-h", "127.0.0.1", "-p", str(self.port), "-u", "cab", "-P", "two words"]
        subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "users", "cab", "two words"], check=True)
        (folder / "password").write_text("two words\r\n")
        self.section = (
            f"[mqtt]\nbroker = 127.0.0.1\nport = {self.port}\nuser = cab\npassword_file = password\n"
        )
        # As root, it would change to a user that cannot read this folder.
        settings = f"listener {self.port} 127.0.0.1\npassword_file {folder}/users\nuser root\nlog_dest none\n"
        (folder / "broker.conf").write_text(settings)

    @contextmanager
    def running(self):
        with (
            started(["mosquitto", "-c", self.folder / "broker.conf"], self.port),
            open(self.folder / "heard", "w") as heard,
            started(["mosquitto_sub", *self.client, "-v", "-t", "#"], stdout=heard),
        ):
            self.send("ready", {}, "--retain")
            wait_for(lambda: self.heard("ready"))
            yield

    def send(self, topic, message, *options):
        text = message if isinstance(message, str) else json.dumps(message)
        command = ["mosquitto_pub", *self.client, "-q", "1", "-t", self.prefix + topic, "-m", text, *options]
        subprocess.run(command, check=True)

    def heard(self, topic):
        lines = re.findall(rf"(?m)^{self.prefix}{topic} (.*)\n", (self.folder / "heard").read_text())
        return [json.loads(line) for line in lines]

    def set_mode(self, mode, *options):
        self.send("commands", {"action": "set_detection_mode", "value": mode}, *options)

    def await_state(self, **wanted):
        wait_for(lambda: any(wanted.items() <= state.items() for state in self.heard("state")[-1:]))

    def await_error(self, words):
        wait_for(lambda: any(words in error["message"] for error in self.heard("errors")))


def test_a_dashboard_sees_stops_and_resumes_but_clears_no_fault(tmp_path):
    broker = Broker(tmp_path, "owl/owl-1/")
    with broker.running():
        with running(tmp_path, text=MACHINE + f"{broker.section}device = owl-1\n") as machine:
            broker.await_state(device_id="owl-1", owl_running=True, detection_mode=1)
            assert broker.heard("status")[-1]["connected"]
            broker.set_mode(0)
            broker.await_error("only starts what a command has stopped")
            machine.arm()
            broker.await_state(detection_enable=True, detection_mode=0)
            wait_for(lambda: broker.heard("indicators") and broker.heard("detection"))

            broker.send("commands", {"action": "set_detection_enable", "value": False})
            broker.await_state(state="disarmed")
            broker.set_mode(0)
            broker.await_state(state="armed")
            broker.send("commands", {"action": "set_sensitivity_level", "level": "low"})
            broker.send("commands", {"action": "set_image_sample_enable", "value": True})
            broker.send("gps", {"latitude": 48.5, "longitude": 11.25})
            broker.await_state(sensitivity_level="low", image_sample_enable=True, gps_latitude=48.5)
            assert machine.status()["sensitivity"] == 0.25
            wait_for(lambda: any(tmp_path.glob("pass/images/*.jpg")))
            broker.send("commands", "[]")
            broker.await_error("a command is a JSON object")
            broker.set_mode(2)
            broker.await_error("no blanket mode")
            assert machine.status()["state"] == "disarmed"

            # The driver's own stop is not undone.
            machine.ask("/api/stop", {})
            refusals = len(broker.heard("errors"))
            broker.set_mode(0)
            wait_for(lambda: len(broker.heard("errors")) > refusals)
            assert machine.status()["state"] == "disarmed"
        wait_for(lambda: not broker.heard("status")[-1]["owl_running"])
        command = ["mosquitto_sub", *broker.client, "-t", "owl/owl-1/status", "-C", "1", "--retained-only"]
        assert not json.loads(subprocess.check_output(command))["connected"]


def test_a_broker_may_come_late_and_its_leave_to_arm_covers_no_fault(tmp_path):
    broker = Broker(tmp_path, "owl/")
    with running(tmp_path, text=MACHINE + f"{broker.section}may_arm = yes\n") as machine:
        wait_for(lambda: "mqtt_lost" in warnings(machine))
        with broker.running():
            wait_for(lambda: "mqtt_lost" not in warnings(machine))
            broker.await_state(state="disarmed")
            broker.set_mode(0)
            broker.await_state(state="armed")
            (tmp_path / "ground").unlink()
            broker.await_error("camera 1 gives no frames")
            machine.lay_ground()
            wait_for(lambda: not machine.status()["not_ready"])
            broker.set_mode(1)
            broker.set_mode(0)
            broker.await_error("a fault is latched")
            assert machine.status()["state"] == "fault"
        wait_for(lambda: "mqtt_lost" in warnings(machine))


def test_a_command_that_the_broker_kept_arms_nothing(tmp_path):
    broker = Broker(tmp_path, "owl/")
    with broker.running():
        broker.set_mode(0, "--retain")
        with running(tmp_path, text=MACHINE + f"{broker.section}may_arm = yes\n") as machine:
            broker.await_error("a retained command starts nothing")
            assert machine.status()["state"] == "disarmed"


def sentence(body):
    return f"${body}*{reduce(int.__xor__, body.encode()):02X}\r\n".encode()


def test_fixes_come_through_gpsd_and_their_end_is_told(tmp_path):
    port = free_port()
    receiver, far_end = pty.openpty()
    tty.setraw(far_end)
    os.chmod(os.ttyname(far_end), 0o666)
    section = f"[gnss]\nsource = gpsd\nport = {port}\nuse_speed = no\n"
    fixes = iter(range(10**6))

    def drive():
        """Due east, a centimetre at a time. True once a pulse has a position."""
        count = next(fixes)
        time = f"12{count // 3000 % 60:02}{count / 50 % 60:05.2f}"
        place = f"4800.00000,N,011{count * 8e-6:010.7f},E"
        os.write(receiver, sentence(f"GPRMC,{time},A,{place},0.5,90.0,020127,,,A"))
        return re.search(r'"pulse".*"position":(\[.*?\])', (tmp_path / "pass/log.jsonl").read_text())

    with running(tmp_path, text=MACHINE + section) as machine:
        wait_for(lambda: "gnss_silent" in warnings(machine))
        machine.arm()
        with started(["gpsd", "-N", "-b", "-S", port, os.ttyname(far_end)], port, **NOT_ROOT):
            longitude, latitude = json.loads(wait_for(drive)[1])
            assert abs(latitude - 48) < 2e-6
            assert abs(longitude - 11) < 0.01
            wait_for(lambda: drive() and "gnss_silent" not in warnings(machine))
            wait_for(lambda: "gnss_silent" in warnings(machine))
    os.close(receiver)
    os.close(far_end)
