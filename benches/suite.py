"""What the benchmarks share: the settings from run.sh, the command line, scratch folders and where results go."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import report
from checks import output_of
from measure import Result

OFFLD, WORKLOADS, RESULTS = os.environ["OFFLD"], Path(os.environ["WORKLOADS"]).resolve(), Path(os.environ["RESULTS"])


def parse_arguments(benchmark: str, description: str, rows: Collection[str], runs: int) -> tuple[list[str], int]:
    """The rows that were asked for, and the number of runs."""
    parser = argparse.ArgumentParser(prog=f"run.sh {benchmark}", description=description)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all of: {', '.join(rows)}")
    parser.add_argument("--runs", type=int, default=runs, help="timed runs of each link, at least")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(rows):
        parser.error(f"no such row: {', '.join(unknown)}")
    return arguments.rows or list(rows), arguments.runs


def make_workloads(*names: str) -> None:
    subprocess.run([Path(__file__).resolve().parent / "workloads" / "make.sh", *names], check=True)


@contextmanager
def scratch_for(row: str) -> Iterator[Path]:
    """A folder on the file system that the report names."""
    print(f"measuring {row}", flush=True)
    with tempfile.TemporaryDirectory(dir=RESULTS) as scratch:
        yield Path(scratch)


def publish_table(benchmark: str, table: str) -> None:
    (RESULTS / f"{benchmark}.md").write_text(table)
    print(table)


def publish_race(benchmark: str, results: dict[str, list[Result]], runs: int, tools: list[str]) -> None:
    versions = [output_of(tool, "--version").splitlines()[0] for tool in tools]
    (RESULTS / f"{benchmark}.svg").write_text(report.chart(results))
    publish_table(benchmark, report.race_table(results) + report.method(runs, versions, RESULTS))
