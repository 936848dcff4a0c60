"""Estimates the network's time on a Raspberry Pi 3B+, without one.

qemu lists every block of code that one frame runs, and llvm-mca's model of the Cortex-A53 gives each
block's cycles when repeated. Cache misses, mispredicted branches and waiting between threads are not
counted, so a real Pi will be slower. `scripts/test-arm arm64` builds the program that this needs.
"""

import argparse
import collections
import re
import subprocess
from pathlib import Path

BUILD = Path(__file__).parent.parent / "build-arm64"
CORES, HERTZ, REPEATS = 4, 1.4e9, 20
ENTRY = "ws_session_run_pixels"
BRANCH = re.compile(r"(b|bl|br|blr|ret|b\.\w+|cbn?z|tbn?z)\b")


def output_of(*command: object, text: str = "") -> str:
    return subprocess.run(
        list(map(str, command)), input=text, text=True, capture_output=True, check=True
    ).stdout


def disassemble(program: Path) -> tuple[dict[int, str], int]:
    """The instructions by address, and where a frame starts."""
    listing = output_of("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", program)
    code = {
        int(at, 16): text for at, text in re.findall(r"^ +([0-9a-f]+):\t([^/\n]*)", listing, re.MULTILINE)
    }
    return code, int(re.findall(rf"([0-9a-f]+) <{ENTRY}>:", listing)[0], 16)


def trace_one_frame(
    program: Path, model: Path, size: str, entry: int
) -> collections.Counter[tuple[int, str]]:
    """How often each block runs, by address and function, from one frame's start to the next's."""
    counts: collections.Counter[tuple[int, str]] = collections.Counter()
    emulator = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", BUILD / "sysroot", "-d", "exec,nochain"]
    command = [*emulator, program, "bench", model, "--size", size, "--threads", 1]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as run:
        base = None
        for line in run.stderr or ():
            if not (found := re.search(r"\[\w+/(\w+)/.*\] ?(\S*)", line)):
                continue
            address, function = int(found[1], 16), found[2]
            if base is None and function == ENTRY:
                base = address - entry
            elif base is not None and address == base + entry:
                run.kill()
                return counts
            if base is not None:
                counts[address - base, function] += 1
    raise SystemExit(f"{program} did not run {model} twice; try `weedsight bench` on it")


def block_at(code: dict[int, str], address: int) -> list[str]:
    """qemu ends a block at a branch or a page. Branches and page addresses count as one plain instruction."""
    block = []
    while True:
        ends = BRANCH.match(code[address])
        block.append("nop" if ends or code[address].startswith("adr") else code[address])
        address += 4
        if ends or address % 4096 == 0:
            return block


def cycles_of(blocks: list[list[str]], mca: str) -> list[float]:
    regions = "".join("# LLVM-MCA-BEGIN\n" + "\n".join(block) + "\n# LLVM-MCA-END\n" for block in blocks)
    options = ("-mtriple=aarch64", "-mcpu=cortex-a53", f"-iterations={REPEATS}")
    report = output_of(mca, *options, text=regions)
    return [int(total) / REPEATS for total in re.findall(r"Total Cycles: +(\d+)", report)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.arm_estimate", description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--size", default="320x112", metavar="WxH")
    parser.add_argument("--mca", default="llvm-mca-14", help="from Debian's llvm-14")
    args = parser.parse_args()
    code, entry = disassemble(BUILD / "weedsight")
    counts = trace_one_frame(BUILD / "weedsight", args.model, args.size, entry)
    own = [place for place in counts if place[0] in code]
    functions: dict[str, float] = collections.defaultdict(float)
    for place, cycles in zip(own, cycles_of([block_at(code, at) for at, _ in own], args.mca), strict=True):
        functions[place[1]] += counts[place] * cycles
    total = sum(functions.values())
    for function in sorted(functions, key=functions.__getitem__, reverse=True)[:6]:
        print(f"{functions[function] / total:6.1%}  {function}")
    left_out = 1 - sum(counts[place] for place in own) / counts.total()
    print(f"{total / 1e6:.1f} million cycles, without the C library's {left_out:.1%} of the blocks.")
    print(f"Estimate for {CORES} cores at {HERTZ / 1e9} GHz: {1e3 * total / CORES / HERTZ:.1f} ms")


if __name__ == "__main__":
    main()
