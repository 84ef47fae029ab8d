"""How much of a link runs on one thread, from the file that --time-trace --time-trace-granularity=0 writes.

usage: serial_share.py TRACE SECONDS

Spans named `task` are the pieces of a parallel pass; all others are passes. Time in which no task runs is serial.
So are the spans named `wait`, in which a task sleeps on a lock, and what the process's SECONDS leave outside the trace:
its start, naming the output, and the kernel's teardown.
"""

import json
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from report import duration, table

PROJECTED_CORES = 64


class Span(NamedTuple):
    start: float
    end: float
    name: str
    thread: int


@dataclass
class Pass:
    wall: float = 0
    serial: float = 0
    tasks: dict[Span, float] = field(default_factory=lambda: defaultdict(float))
    """The time that each task spent in this pass, less that of tasks which its thread took up meanwhile."""


def read(path: Path) -> list[Span]:
    events = (event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X" and event["dur"])
    return [Span(e["ts"] / 1e6, (e["ts"] + e["dur"]) / 1e6, e["name"], e["tid"]) for e in events]


def sweep(spans: list[Span]) -> dict[str, Pass]:
    """Give each moment to the pass that began last among those under way."""
    spans = sorted(spans, key=lambda span: (span.start, -span.end))
    edges = sorted([(s.start, True, i) for i, s in enumerate(spans)] + [(s.end, False, i) for i, s in enumerate(spans)])
    passes: dict[str, Pass] = defaultdict(Pass)
    active: list[Span] = []
    before = 0.0
    for now, begins, index in edges:
        current = passes[next((span.name for span in reversed(active) if span.name != "task"), "(between passes)")]
        running = {span.thread: span for span in active if span.name == "task"}
        current.wall += now - before
        current.serial += 0 if running else now - before
        for task in running.values():
            current.tasks[task] += now - before
        (active.append if begins else active.remove)(spans[index])
        before = now
    return passes


def main(path: str, seconds: float) -> None:
    spans = read(Path(path))
    passes = sweep([span for span in spans if span.name != "wait"])
    waited = sum(span.end - span.start for span in spans if span.name == "wait")
    outside = seconds - sum(one.wall for one in passes.values())
    passes["(waiting for locks)"] = Pass(serial=waited)
    passes["(start and exit)"] = Pass(wall=outside, serial=outside)
    longest = {name: max(one.tasks.values(), default=0) for name, one in passes.items()}
    rows = [
        [name, duration(p.wall), duration(p.serial), len(p.tasks), duration(longest[name])]
        for name, p in passes.items()
    ]
    print(table(["Pass", "Wall", "Serial", "Tasks", "Longest task"], rows))

    wall, serial = sum(one.wall for one in passes.values()), sum(one.serial for one in passes.values())
    work = {name: sum(one.tasks.values()) for name, one in passes.items()}
    worst = max(longest, key=longest.__getitem__)
    projected = serial + sum(max(work[name] / PROJECTED_CORES, longest[name]) for name in passes)
    print(f"Serial: {duration(serial)}, which is {serial / wall:.1%} of the wall time of {duration(wall)}", end=" ")
    print(f"and {serial / (serial + sum(work.values())):.1%} of all work.")
    print(f"Longest task: {duration(longest[worst])}, in {worst}.")
    print(f"Projection for {PROJECTED_CORES} cores, if memory and the kernel kept up: {duration(projected)}.")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], float(sys.argv[2]))
