"""Times Weedsight beside its peers."""

import argparse
import os
import time

from bench import bridge, folder, frame, inputs, network, peers, race, startup, training
from bench.plan import Plan
from bench.report import Report

SECTIONS = {
    module.__name__.split(".")[1]: module.run for module in (network, frame, folder, training, startup)
}


def size(text: str) -> tuple[int, int]:
    width, height = map(int, text.split("x"))
    return width, height


def parse() -> tuple[list[str], Plan]:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("--section", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument(
        "--model", nargs="+", help="shipped, a mobile width such as 0.5, or FLOAT.onnx[,INT8.onnx]"
    )
    parser.add_argument("--size", nargs="+", type=size, metavar="WxH", help="of the network's input")
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--peer", nargs="*", choices=list(peers.PEERS)[1:], default=list(peers.PEERS))
    parser.add_argument("--quick", action="store_true", help="one model and size, fewer rounds and files")
    given = parser.parse_args()
    wanted = [name for name in peers.PEERS if name == "Weedsight" or name in given.peer]
    for name in set(wanted) - set(peers.installed()):
        print(f"Skipping {name}, which is not installed.")
    return given.section, Plan(
        given.model or (["1.0"] if given.quick else ["0.5", "1.0", "shipped"]),
        given.size or ([(320, 240)] if given.quick else [(320, 112), (320, 240), (640, 480)]),
        given.threads,
        [name for name in wanted if name in peers.installed()],
        given.quick,
    )


def describe_machine(plan: Plan) -> None:
    isa = bridge.best_isa()
    fp32, int8 = (bridge.peak_macs_per_s(isa, integers) / 1e9 for integers in (False, True))
    cores = len(os.sched_getaffinity(0))
    print(f"{cores} cores, {isa.name}. Peak of one: {fp32:.0f} G MAC/s in fp32, {int8:.0f} in int8.")
    print("Peers:", ", ".join(f"{name} {peers.version(name)}" for name in plan.peers[1:]) or "none")
    print(
        "The pictures are synthetic. The first run also trains and converts models, which it keeps.",
        flush=True,
    )


def main() -> None:
    sections, plan = parse()
    # Every side gets a process, and this spares each the seconds that importing the peers takes.
    race.PROCESSES.set_forkserver_preload([peers.module_name(name) for name in plan.peers])
    # Or glibc hands large blocks back to the system, and peers that allocate as they run fault them in again.
    os.environ.update(MALLOC_MMAP_THRESHOLD_=str(32 << 20), MALLOC_TRIM_THRESHOLD_=str(1 << 30))
    describe_machine(plan)
    inputs.field()
    report, start_s = Report(), time.monotonic()
    try:
        for section in sections:
            print(f"{section}, at {time.monotonic() - start_s:.0f} s", flush=True)
            SECTIONS[section](plan, report)
    finally:
        report.finish(inputs.FILES / "results.json")


if __name__ == "__main__":
    main()
