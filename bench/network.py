"""The network alone: from an input in the runtime's favourite layout to probabilities."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from bench import bridge, inputs, peers
from bench.bridge import Floats, Isa
from bench.peers import Job, Setting
from bench.plan import Plan
from bench.race import Side, Work, agreeing, race
from bench.report import Report, fastest

# ONNX Runtime and ncnn have no such switch. They run uncapped in the capped comparison, to their advantage.
AVX2_CAPS = {
    "Weedsight": {"WEEDSIGHT_ISA": "avx2"},
    "OpenVINO": {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"},
}
CAPPED = "capped at AVX2"


def prepare(peer: str, setting: Setting, job: Job) -> Work:
    network = peers.open_network(peer, setting, job)
    network.feed(inputs.picture(job.width, job.height))
    # Holding the whole network keeps alive the input buffer that its runtime only borrows.
    return Work(network.run, lambda: network.read())


def make_sides(peer_names: Sequence[str], job: Job, capped: bool = False) -> dict[Side, Setting]:
    return {
        Side(
            peer,
            f"{setting}, {CAPPED}" if capped else str(setting),
            functools.partial(prepare, peer, setting, job),
            AVX2_CAPS[peer] if capped else {},
        ): setting
        for peer in peer_names
        for setting in peers.settings(peer)
        if not capped or (peer in AVX2_CAPS and "bf16" not in str(setting))
    }


def disagreement(reference: Floats, side: Side) -> str:
    if side.result.shape != reference.shape:
        return f"its output is {side.result.shape}, not {reference.shape}"
    difference = np.abs(side.result - reference)
    if side.setting.startswith("fp32"):
        return "" if difference.max() <= 1e-3 else f"probabilities differ by up to {difference.max():.2g}"
    # Loose, so that a peer's rougher quantiser still enters the race.
    return "" if difference.mean() <= 0.05 else f"probabilities differ by {difference.mean():.2g} on average"


def race_networks(sides: Sequence[Side], rounds: int) -> list[Side]:
    finished = race(sides, rounds, turn_s=0.02)
    # The reference is the first peer in fp32, or our own fp32 if there is none.
    exact = [side for side in finished if side.setting == "fp32"]
    return agreeing(finished, functools.partial(disagreement, exact[:2][-1].result))


def share_of_peak(job: Job, side: Side, isa: Isa) -> str:
    peak = bridge.peak_macs_per_s(isa, side.setting.startswith("int8")) * job.threads
    return f"{bridge.count_macs(job.model.fp32, job.shape) / side.median_s / peak:.0%}" if peak else "unknown"


def compare(job: Job, plan: Plan, report: Report) -> None:
    isa = bridge.best_isa()
    entered = make_sides(plan.peers, job) | (
        make_sides(plan.peers, job, capped=True) if isa == Isa.AVX512 else {}
    )
    sides = race_networks(list(entered), plan.rounds)
    report.record(str(job), sides)

    def add_row(table: str, precision: str, rivals: list[Side], level: Isa) -> None:
        ours = fastest(
            side for side in rivals if side.peer == "Weedsight" and side.setting.startswith(precision)
        )
        assert ours
        others = (side for side in rivals if side.peer != "Weedsight")
        report.compare(table, str(job), ours, others, Share_of_peak=share_of_peak(job, ours, level))

    free = [side for side in sides if CAPPED not in side.setting]
    add_row("Network in int8, against any precision", "int8", free, isa)
    add_row(
        "Network in fp32, against fp32",
        "fp32",
        [side for side in free if side.setting.startswith("fp32")],
        isa,
    )
    if isa == Isa.AVX512:
        capped = [side for side in sides if CAPPED in side.setting or side.peer not in AVX2_CAPS]
        add_row("Network in int8, at AVX2 where a side can be capped", "int8", capped, Isa.AVX2)


def run(plan: Plan, report: Report) -> None:
    for model, (width, height), threads in itertools.product(plan.models(), plan.sizes, plan.threads):
        compare(Job(model, model.padded(width), model.padded(height), threads), plan, report)
