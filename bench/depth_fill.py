"""Hole filling on real depth: is it exact, how fast is it beside SciPy's cKDTree, and how far off is it?

Every side runs on one thread, from the picture with holes to the filled one. The error is measured on
pixels that were known and are hidden, singly or in discs.
"""

import argparse
import ctypes as c
import functools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage, spatial

from bench import bridge

Values = NDArray[np.uint16]
Mask = NDArray[np.bool_]
K = 5
RIM = 2  # no pixel farther than this from a hole is among the 5 nearest of a missing one


class Depth(c.Structure):
    _fields_ = (
        ("values", c.c_void_p),
        ("width", c.c_int),
        ("height", c.c_int),
        ("unit_mm", c.c_double),
        ("capacity", c.c_size_t),
    )


def ours(depth: Values) -> Values:
    filled = depth.copy()
    bridge.call("ws_depth_fill", c.byref(Depth(filled.ctypes.data, *filled.shape[::-1], 1, 0)), K)
    return filled


def with_tree(depth: Values, balanced: bool, rim_only: bool) -> Values:
    holes = depth == 0
    known = ~holes
    if rim_only:
        known &= ndimage.maximum_filter(holes, 2 * RIM + 1, mode="constant", cval=1)
    tree = spatial.cKDTree(np.argwhere(known), balanced_tree=balanced, compact_nodes=balanced)
    filled = depth.copy()
    filled[holes] = depth[known][tree.query(np.argwhere(holes), K)[1]].mean(1) + 0.5
    return filled


def check_against_brute_force(depth: Values, random: np.random.Generator, samples: int) -> None:
    filled = ours(depth)
    rows, columns = np.nonzero(depth)
    for y, x in random.choice(np.argwhere(depth == 0), samples):
        keys = ((rows - y) ** 2 + (columns - x) ** 2) * len(rows) + np.arange(len(rows))
        nearest = np.argpartition(keys, K)[:K]
        if filled[y, x] != int(depth[rows[nearest], columns[nearest]].mean() + 0.5):
            raise SystemExit(f"pixel ({x}, {y}) differs from brute force")


def race(depth: Values, turns: int) -> list[float]:
    """Median CPU milliseconds: ours, the faster plain tree, and the faster tree of the holes' rims."""
    sides: list[Callable[[Values], Values]] = [ours]
    sides += [
        functools.partial(with_tree, balanced=b, rim_only=r) for r in (False, True) for b in (False, True)
    ]
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(turns):
        for side, taken in zip(sides, times, strict=True):
            start = time.thread_time()
            side(depth)
            taken.append(1e3 * (time.thread_time() - start))
    medians = [statistics.median(taken) for taken in times]
    return [medians[0], min(medians[1:3]), min(medians[3:])]


def discs(depth: Values, radius: int, count: int, random: np.random.Generator) -> Mask:
    centres = np.ones(depth.shape, bool)
    centres.flat[random.choice(depth.size, count)] = False
    inside: Mask = ndimage.distance_transform_edt(centres) <= radius
    return inside


def hidden_errors_mm(depth: Values, radius: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Hides about a twentieth of the picture."""
    hidden = discs(depth, radius, int(depth.size / 20 / max(np.pi * radius**2, 1)), random) & (depth > 0)
    errors: NDArray[np.int64] = np.abs(ours(depth * ~hidden)[hidden].astype(np.int64) - depth[hidden])
    return errors


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.depth_fill", description=__doc__)
    parser.add_argument("folder", type=Path, help="16-bit PNG files in millimetres")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--samples", type=int, default=100, help="per picture, to check by brute force")
    args = parser.parse_args()
    random = np.random.default_rng(1)
    pictures = {
        path.stem: np.array(Image.open(path), np.uint16) for path in sorted(args.folder.glob("*.png"))
    }
    if not pictures:
        raise SystemExit(f"{args.folder} has no PNG files")
    first = next(iter(pictures.values()))
    y, x = np.indices(first.shape)
    wide = first * (np.hypot(y - y.mean(), x - x.mean()) > 0.4 * min(first.shape))

    print("| Picture | Missing | Weedsight, ms | cKDTree, ms | Ratio | cKDTree of rims, ms | Ratio |")
    print("|---" * 7 + "|")
    for name, depth in (pictures | {"The first, with a wide hole": wide}).items():
        check_against_brute_force(depth, random, args.samples)
        own, *peers = race(depth, args.turns)
        beside = " | ".join(f"{ms:.0f} | {ms / own:.1f}x" for ms in peers)
        print(f"| {name} | {np.mean(depth == 0):.1%} | {own:.1f} | {beside} |", flush=True)

    print("\n| Hidden | Median error, mm | Mean | 95th percentile | RMSE |")
    print("|---" * 5 + "|")
    for radius in (0, 3, 10, 30):
        errors = np.concatenate([hidden_errors_mm(depth, radius, random) for depth in pictures.values()])
        figures = (np.median(errors), errors.mean(), np.percentile(errors, 95), np.sqrt(np.mean(errors**2)))
        name = f"Discs of radius {radius}" if radius else "Single pixels"
        print(f"| {name} |", " | ".join(f"{figure:.1f}" for figure in figures), "|")


if __name__ == "__main__":
    main()
