"""Tables in Markdown, and every turn's time in a JSON file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.race import Side


def fastest(sides: Iterable[Side]) -> Side | None:
    return min(sides, key=lambda side: side.median_s, default=None)


def timing(side: Side) -> str:
    ms = side.median_s * 1e3
    return f"{ms:.{3 if ms < 10 else 1}f} ±{side.spread:.0%}"


class Report:
    def __init__(self) -> None:
        self.tables: dict[str, list[Mapping[str, str]]] = {}
        self.turns_s: dict[str, dict[str, list[float]]] = {}

    def record(self, work: str, sides: Sequence[Side]) -> None:
        """Keeps all times, and shows each side's best as progress."""
        self.turns_s[work] = {str(side): side.turns_s for side in sides}
        for peer in dict.fromkeys(side.peer for side in sides):
            best = fastest(side for side in sides if side.peer == peer)
            assert best
            print(f"  {work}: {timing(best)} ms, {best}", flush=True)

    def add(self, table: str, row: Mapping[str, str]) -> None:
        self.tables.setdefault(table, []).append(row)

    def compare(self, table: str, work: str, ours: Side, peers: Iterable[Side], **more: str) -> None:
        peer = fastest(peers)
        row = {
            "Work": work,
            "Weedsight, ms": timing(ours),
            "Fastest peer": str(peer or "none ran"),
            "Peer, ms": timing(peer) if peer else "",
            "Ratio": f"{peer.median_s / ours.median_s:.2f}x" if peer else "",
        }
        self.add(table, row | {name.replace("_", " "): value for name, value in more.items()})

    def finish(self, path: Path) -> None:
        for title, rows in self.tables.items():
            widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]}
            header = [{name: name for name in widths}, {name: "-" * width for name, width in widths.items()}]
            print(f"\n### {title}\n")
            for row in [*header, *rows]:
                print("|", " | ".join(row[name].ljust(width) for name, width in widths.items()), "|")
        path.write_text(json.dumps({"version": 1, "tables": self.tables, "turns_s": self.turns_s}, indent=1))
        print(f"\nMedians ± half the interquartile range. Every setting's times are in {path}")
