"""Run commands in turn, and take the medians of their times."""

import contextlib
import ctypes
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

PR_SET_CHILD_SUBREAPER = 36


@dataclass(frozen=True)
class Contender:
    name: str
    command: list[str]
    folder: Path
    output: Path
    check: Callable[[Path], object]
    """Raises if the output does not work."""
    forks: bool = False
    """Returns to its caller before it has exited, which hides its memory from us."""
    relinks: bool = False
    """Finds its own output of a moment ago at the path."""


class Result(NamedTuple):
    name: str
    wall: float
    cpu: float
    peak_mib: float | None
    size: int


def clear(output: Path) -> None:
    for file in output.iterdir() if output.is_dir() else [output]:
        file.unlink(missing_ok=True)


def wait_for_children() -> float:
    """Wait for every process that a command left behind, and give their CPU time."""
    cpu = 0.0
    try:
        while True:
            usage = os.wait4(-1, 0)[2]
            cpu += usage.ru_utime + usage.ru_stime
    except ChildProcessError:
        return cpu


def prime(output: Path, size: int) -> None:
    """Use and free as much page cache as the run will need.

    A virtual machine hands memory that stays free back to its host. Touching that again can cost ten times the link.
    """
    block = bytes(1 << 20)
    with tempfile.TemporaryFile(dir=output.parent, buffering=0) as scratch:
        for _ in range(size // len(block)):
            scratch.write(block)


def timed(contender: Contender, size: int) -> tuple[float, float]:
    if contender.relinks:
        subprocess.run(contender.command, cwd=contender.folder, check=True)
        wait_for_children()
    prime(contender.output, size)
    with contextlib.chdir(contender.folder):
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp(contender.command[0], contender.command, os.environ), 0)
        wall = time.perf_counter() - start
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), contender.command)
    cpu = usage.ru_utime + usage.ru_stime + wait_for_children()
    clear(contender.output)
    return wall, cpu


def qualify(contender: Contender) -> tuple[float | None, int]:
    """Run once, untimed, and check the output. Gives the peak memory in MiB and the output's size."""
    output, peak = contender.output, contender.output.with_suffix(".peak")
    clear(output)
    # Through time(1), since a child of ours starts out with Python's peak as its own.
    subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak, *contender.command], cwd=contender.folder, check=True)
    wait_for_children()
    contender.check(output)
    size = sum(file.stat().st_size for file in (output.iterdir() if output.is_dir() else [output]))
    clear(output)
    return None if contender.forks else int(peak.read_text()) / 1024, size


def race(contenders: list[Contender], runs: int) -> list[Result]:
    """Runs are interleaved, so that a busy machine slows every contender alike.

    Each lap has an order of its own, since a short link is slower after one that has emptied the caches.
    """
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    qualified = [qualify(contender) for contender in contenders]
    times: list[list[tuple[float, float]]] = [[] for _ in contenders]
    for lap in range(runs):
        for index in random.Random(lap).sample(range(len(contenders)), len(contenders)):
            times[index].append(timed(contenders[index], qualified[index][1]))
    return [
        Result(contender.name, median(wall for wall, _ in laps), median(cpu for _, cpu in laps), *facts)
        for contender, laps, facts in zip(contenders, times, qualified)
    ]
