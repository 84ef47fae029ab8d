"""The longest chain of jobs in a link, from its --time-trace, and what follows from it for more cores."""

import heapq
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Schedule:
    """A link of one target that ran one job at a time, in seconds."""

    wall: float
    batches: list[list[float]]
    """The jobs of each batch, which may run at once."""

    @classmethod
    def read(cls, trace: Path, wall: float) -> "Schedule":
        events = json.loads(trace.read_text())["traceEvents"]
        jobs = [event for event in events if event["name"] == "run a code generator"]
        batches = [
            [job["dur"] / 1e6 for job in jobs if 0 <= job["ts"] - batch["ts"] <= batch["dur"]]
            for batch in events
            if batch["name"] == "generate code"
        ]
        return cls(wall, [batch for batch in batches if batch])

    def own_time(self) -> float:
        """All that offld does itself, counted as serial."""
        return self.wall - sum(map(sum, self.batches))

    def longest_chain(self) -> float:
        return self.own_time() + sum(map(max, self.batches))

    def projected(self, cores: int, targets: int) -> float:
        """The wall time for so many targets like this one, if jobs start largest first and do not slow each other."""
        wall = self.own_time()
        for batch in self.batches:
            ends = [0.0] * cores
            for job in sorted(batch * targets, reverse=True):
                heapq.heapreplace(ends, ends[0] + job)
            wall += max(ends)
        return wall
