"""The field build with its built-in model: time from starting to the first mask, and peak memory."""

import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench import frame, inputs, program
from bench.plan import Plan
from bench.report import Report

PROGRAM = program.ROOT / "build-field/weedsight"
STREAM_FRAMES = 100


def segment(source: Path | str, output: str, threads: int) -> subprocess.Popen[bytes]:
    # The empty environment leaves out the allocator settings that the peers get.
    command = [str(PROGRAM), "segment", str(source), "--no-overlays", "--threads", str(threads), "-o", output]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env={}
    )


def finish(process: subprocess.Popen[bytes]) -> None:
    complaint = process.communicate()[1]
    if process.returncode:
        raise program.WeedsightError(complaint.decode())


def first_mask_s(threads: int) -> float:
    picture = inputs.picture_files("val")[0]
    with tempfile.TemporaryDirectory(dir=inputs.FILES) as output:
        start_s = time.perf_counter()
        finish(segment(picture, output, threads))
        return time.perf_counter() - start_s


def peak_bytes(threads: int) -> int:
    """Read from /proc late in the stream, because getrusage would count the Python process that forked."""
    with tempfile.TemporaryDirectory(dir=inputs.FILES) as output:
        process = segment("-", output, threads)
        assert process.stdin
        process.stdin.write(f"YUV4MPEG2 W{frame.WIDTH} H{frame.HEIGHT} F30:1 C420jpeg\n".encode())
        process.stdin.writelines([b"FRAME\n" + frame.camera_frame().tobytes()] * STREAM_FRAMES)
        status = Path(f"/proc/{process.pid}/status").read_text()
        finish(process)
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0])


def run(plan: Plan, report: Report) -> None:
    for threads in plan.threads:
        low, median, high = statistics.quantiles(1e3 * first_mask_s(threads) for _ in range(3 * plan.rounds))
        row = {
            "Threads": str(threads),
            "Start to first mask and exit, ms": f"{median:.1f} ±{(high - low) / 2 / median:.0%}",
            "Peak memory on a 640x480 stream, MB": f"{peak_bytes(threads) / 1e6:.1f}",
        }
        report.add("The field build", row)
