"""Race offld against its peers on real links. Start it through run.sh, which sets the environment."""

import filecmp
import os
import re
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import checks
import fatbin
import report
import suite
from measure import Contender, race
from suite import OFFLD, WORKLOADS

LINKERS = {
    "offld": [OFFLD, "--no-fork"],
    report.FORKING: [OFFLD],
    "lld": ["ld.lld"],
    "mold": [os.environ["MOLD"], "--no-fork"],
    "wild": [os.environ["WILD"], "--no-fork"],
}
OURS = ("offld", report.FORKING)


def copy(folder: Path, scratch: Path) -> Contender:
    """The floor for a link that passes its payload through: copying a file of the output's size."""
    original, output = scratch / "original", scratch / "output"
    subprocess.run(["ld.lld", "@response.txt", "-o", original], cwd=folder, check=True)
    os.sync()

    def check(copied: Path) -> None:
        if not filecmp.cmp(original, copied, shallow=False):
            raise RuntimeError(f"{copied} differs from {original}")

    return Contender(report.FLOOR, ["cp", str(original), str(output)], folder, output, check)


def bundlers(folder: Path, scratch: Path) -> Contender:
    """Two clang-offload-bundler processes at a time, which only compress the same bundles."""
    output, commands = scratch / "compressed", []
    output.mkdir()
    for number, unit in enumerate(sorted(folder.rglob("a[0-9][0-9][0-9].o"))):
        (bundle,) = fatbin.bundles(fatbin.fatbin(unit))
        targets = [re.sub(r"^host-.*", "host-x86_64-unknown-linux-gnu", target) for target in bundle.entries]
        command = [f"-targets={','.join(targets)}", f"-output={output}/{number}"]
        for index, code_object in enumerate(bundle.entries.values()):
            (scratch / f"{number}.{index}").write_bytes(code_object)
            command.append(f"-input={number}.{index}")
        commands.append(shlex.join(command))
    (scratch / "commands").write_text("\n".join(commands))
    os.sync()
    command = "xargs -a commands -L1 -P2 clang-offload-bundler -type=o -bundle-align=4096 -compress".split()
    return Contender("clang-offload-bundler", command, scratch, output, checks.bundles_are_compressed)


class Row(NamedTuple):
    workload: str
    check: Callable[[Path], object]
    peers: tuple[str, ...] = ("lld", "mold", "wild")
    our_options: tuple[str, ...] = ()
    other: Callable[[Path, Path], Contender] | None = None
    run_factor: int = 1
    """Short links are noisy and cheap, so they run more often."""


COMPRESS, STRIP = "--offload-compress", "--offload-strip-debug"
ROWS = {
    "llvm": Row("llvm", checks.llvm_prints_a_module),
    "rust-debug": Row("rust-debug", checks.ripgrep_searches, run_factor=3),
    "rocrand-host": Row("rocrand-host", checks.kernels_load, run_factor=5),
    "rocrand-device": Row("rocrand-device", checks.code_object_loads, ("lld",), run_factor=9),
    "rocsparse": Row("rocsparse", checks.kernels_load, other=copy),
    "rocsparse-compressed": Row("rocsparse", checks.kernels_load, (), (COMPRESS,), bundlers),
    "rocsparse-stripped": Row("rocsparse", checks.kernels_load, ("lld",), (COMPRESS, STRIP)),
    "rocsparse-2x": Row("rocsparse-2x", checks.kernels_load_and_frames_unwind, ()),
}


def linker(row: Row, output: Path, name: str) -> Contender:
    options = row.our_options if name in OURS else ()
    command = [*LINKERS[name], "@response.txt", *options, "-o", str(output)]
    return Contender(name, command, WORKLOADS / row.workload, output, row.check, forks=name == report.FORKING)


def main() -> None:
    names, runs = suite.parse_arguments("race", __doc__, ROWS, runs=7)
    suite.make_workloads(*(ROWS[name].workload for name in names))
    results = {}
    for name in names:
        row = ROWS[name]
        with suite.scratch_for(name) as scratch:
            contenders = [linker(row, scratch / "output", tool) for tool in OURS + row.peers]
            if row.other:
                contenders.append(row.other(WORKLOADS / row.workload, scratch))
            results[name] = race(contenders, runs * row.run_factor)
    suite.publish_race("race", results, runs, [LINKERS[tool][0] for tool in ("offld", "lld", "mold", "wild")])


if __name__ == "__main__":
    main()
