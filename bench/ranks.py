"""Are two ranks on two cores at least 1.8 times as fast as one rank on one? The pictures are synthetic.

Times whole jobs under Open MPI, each rank bound to a core, and checks that both write the same files.
One rank does not start MPI, so that cost counts against two. Leave the machine idle.
"""

import argparse
import hashlib
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

TARGET = 1.8
DISTINCT_PICTURES = 40
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --bind-to hwthread --map-by core:oversubscribe "
    "--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)


def run(*command: object) -> None:
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


def digest(folder: Path) -> str:
    """Leaves out the reports of training, which tell how long it took."""
    total = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.suffix != ".html":
            total.update(bytes(path) + path.read_bytes())
    return total.hexdigest()


def compare(name: str, command: Sequence[object], output: Path, rounds: int) -> None:
    """`command` writes into the folder `output`."""
    seconds: dict[int, list[float]] = {1: [], 2: []}
    digests = set()
    for ranks in [1, 2] * rounds:
        start_s = time.perf_counter()
        run(*MPIRUN, "-n", ranks, *command, "--threads", 1, "--device", "cpu")
        seconds[ranks].append(time.perf_counter() - start_s)
        digests.add(digest(output))
        shutil.rmtree(output)
    if len(digests) > 1:
        sys.exit(f"{name}: the runs wrote different files")
    one, two = (statistics.median(times) for times in seconds.values())
    print(f"{name}: {one:.1f} s on one rank, {two:.1f} s on two: {one / two:.2f}x (target: {TARGET}x)")


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.ranks", description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/weedsight"))
    parser.add_argument("--pictures", type=int, default=5000, help="to segment")
    parser.add_argument("--steps", type=int, default=200, help="for each of the four members")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        field, pictures, out = (Path(folder, name) for name in ("field", "pictures", "out"))
        run(args.program, "generate", "--train", DISTINCT_PICTURES, "-o", field)
        sources = sorted((field / "train/images").iterdir())
        pictures.mkdir()
        for index in range(args.pictures):
            source = sources[index % len(sources)]
            (pictures / f"{index}{source.suffix}").hardlink_to(source)
        segment = [args.program, "segment", pictures, "-o", out]
        compare(f"segment, {args.pictures} pictures of 640x480", segment, out, args.rounds)
        ensemble = [args.program, "ensemble", field, "-n", 4, "--arch", "mobile", "--steps", args.steps]
        compare(
            f"ensemble, 4 mobile networks of {args.steps} steps", [*ensemble, "-o", out], out, args.rounds
        )


if __name__ == "__main__":
    main()
