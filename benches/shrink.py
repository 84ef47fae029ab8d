"""Race `offld shrink` on Debian's rocSPARSE against the link that repacks the same bundles. Start it through run.sh."""

from pathlib import Path

import checks
import suite
from measure import Contender, Result, race
from suite import OFFLD, WORKLOADS

LIBRARY = "/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1"
ROWS = {"compress": ["--offload-compress"], "strip": ["--offload-compress", "--offload-strip-debug"]}


def contenders(options: list[str], output: Path) -> list[Contender]:
    # Each warns that Debian's HIP reads no compressed bundle, and one prints a table.
    quietly = ["sh", "-c", 'exec "$@" > "$0" 2>&1', str(output.with_name("messages"))]
    commands = {"offld shrink": ["shrink", LIBRARY], "offld, linking": ["@response.txt", "--no-fork"]}
    return [
        Contender(
            name,
            [*quietly, OFFLD, *words, *options, "-o", str(output)],
            WORKLOADS / "rocsparse",
            output,
            checks.kernels_load,
        )
        for name, words in commands.items()
    ]


def main() -> None:
    rows, runs = suite.parse_arguments("shrink", __doc__, ROWS, runs=3)
    suite.make_workloads("rocsparse")
    results: dict[str, list[Result]] = {}
    for name in rows:
        with suite.scratch_for(name) as scratch:
            results[f"rocsparse, {name}"] = race(contenders(ROWS[name], scratch / "output"), runs)
    suite.publish_race("shrink", results, runs, [OFFLD])


if __name__ == "__main__":
    main()
