"""A 640x480 YUV420 camera frame to a class map of that size."""

import functools

import numpy as np

from bench import bridge, inputs, peers
from bench.bridge import Bytes
from bench.inputs import Model
from bench.peers import Setting
from bench.plan import Plan
from bench.race import Side, Work, agreeing, race
from bench.report import Report

WIDTH, HEIGHT = 640, 480


def camera_frame() -> Bytes:
    """BT.601 in video range, with its three planes one after another."""
    rgb = inputs.picture(WIDTH, HEIGHT) / 255
    luma = rgb @ [0.299, 0.587, 0.114]
    chroma = [(rgb[..., channel] - luma) / span for channel, span in ((2, 1.772), (0, 1.402))]
    halved = [128 + 224 * plane.reshape(HEIGHT // 2, 2, -1, 2).mean(axis=(1, 3)) for plane in chroma]
    return np.concatenate([16 + 219 * luma, *halved], axis=None).round().astype(np.uint8).reshape(-1, WIDTH)


def prepare_ours(model: Model, threads: int) -> Work:
    segmenter = bridge.Segmenter(model.int8, threads, camera_frame())
    return Work(segmenter.run, segmenter.read)


def prepare_peer(peer: str, setting: Setting, model: Model, threads: int, opencv_threads: int) -> Work:
    import cv2

    from bench.pipeline import Pipeline

    pipeline = Pipeline(peer, setting, model, WIDTH, HEIGHT, threads)
    cv2.setNumThreads(opencv_threads)
    segment = functools.partial(pipeline.from_yuv420, camera_frame())
    return Work(segment, segment)


def peer_sides(plan: Plan, model: Model, threads: int) -> list[Side]:
    """OpenCV's threads may help, or may fight the runtime's, so both ways enter."""
    return [
        Side(
            peer,
            f"{setting}, OpenCV on {opencv_threads}",
            functools.partial(prepare_peer, peer, setting, model, threads, opencv_threads),
        )
        for peer in plan.peers[1:]
        for setting in peers.settings(peer)
        for opencv_threads in sorted({1, threads})
        if "OpenCV" in peers.installed()
    ]


def same_classes(sides: list[Side]) -> list[Side]:
    """Ours is the first."""

    def disagreement(side: Side) -> str:
        share = np.mean(side.result != sides[0].result)
        return f"{share:.1%} of pixels have another class" if share > 0.03 else ""

    return agreeing(sides, disagreement)


def run(plan: Plan, report: Report) -> None:
    model = plan.last_model()
    for threads in plan.threads:
        ours = Side("Weedsight", "int8", functools.partial(prepare_ours, model, threads))
        sides = same_classes(race([ours, *peer_sides(plan, model, threads)], plan.rounds, turn_s=0.02))
        work = f"{model.name}, YUV420 frame, {peers.count_threads(threads)}"
        report.record(work, sides)
        report.compare("Frame to class map, against OpenCV and a peer", work, sides[0], sides[1:])
