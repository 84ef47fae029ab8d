"""Race offld against its peers and its last release on real links. Start it through run.sh."""

import filecmp
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import checks
import fatbin
import report
import suite
from measure import Contender, Result, race
from suite import OFFLD, WORKLOADS

NEWEST = Path(os.environ["NEWEST"])
LLD = str(NEWEST / "usr/lib/llvm-23/bin/ld.lld")
RELEASE, IN_PLACE = "offld, last release", "offld, in place"
LINKERS = {
    "offld": [OFFLD, "--no-fork"],
    report.FORKING: [OFFLD],
    IN_PLACE: [OFFLD, "--no-fork", "--update-in-place"],
    RELEASE: [os.environ["RELEASED_OFFLD"], "--no-fork"],
    "lld": [LLD],
    "mold": [os.environ["MOLD"], "--no-fork"],
    "wild": [os.environ["WILD"], "--no-fork"],
}
OURS = ("offld", report.FORKING, IN_PLACE, RELEASE)
PEERS = ("lld", "mold", "wild")


def copy(folder: Path, scratch: Path) -> Contender:
    """The floor for a link that passes its payload through: copying a file of the output's size."""
    original, output = scratch / "original", scratch / "output"
    subprocess.run([LLD, "@response.txt", "-o", original], cwd=folder, check=True)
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
    bundler = str(NEWEST / "usr/lib/llvm-23/bin/clang-offload-bundler")
    command = ["xargs", "-a", "commands", "-L1", "-P2", bundler, "-type=o", "-bundle-align=4096", "-compress"]
    return Contender("clang-offload-bundler", command, scratch, output, checks.bundles_are_compressed)


class Row(NamedTuple):
    workload: str
    check: Callable[[Path], object]
    rivals: tuple[str, ...] = PEERS
    """A peer that ignores or refuses the row's options is left out."""
    options: tuple[str, ...] = ()
    our_options: tuple[str, ...] = ()
    other: Callable[[Path, Path], Contender] | None = None
    run_factor: int = 1
    """Short links are noisy and cheap, so they run more often."""
    relinks: bool = False
    on_xfs: bool = False


def showing(text: str, check: Callable[[Path], object]) -> Callable[[Path], None]:
    """Also checks that an option took effect: the section headers must show `text`."""

    def check_both(output: Path) -> None:
        checks.expect(text, checks.output_of("llvm-readelf", "--section-details", output))
        check(output)

    return check_both


LLVM, RIPGREP, KERNELS = checks.llvm_prints_a_module, checks.ripgrep_searches, checks.kernels_load
# The workload names HIP 5, which gets a warning about compressed bundles.
COMPRESS = ("--offload-compress", "--no-warnings")
ZSTD = "--compress-debug-sections=zstd"
ROWS = {
    "llvm": Row("llvm", LLVM, (report.FORKING, *PEERS)),
    "rust-debug": Row("rust-debug", RIPGREP, run_factor=3),
    "rocrand-host": Row("rocrand-host", KERNELS, run_factor=5),
    "llvm-icf": Row("llvm", LLVM, ("lld", "mold"), ("--icf=all",)),
    "llvm-relr": Row("llvm", showing(".relr.dyn", LLVM), options=("-z", "pack-relative-relocs")),
    "rust-gdb-index": Row("rust-debug", showing(".gdb_index", RIPGREP), options=("--gdb-index",), run_factor=2),
    "rust-zstd": Row("rust-debug", showing("ZSTD", RIPGREP), options=(ZSTD,), run_factor=2),
    "rocrand-device": Row("rocrand-device", checks.code_object_loads, ("lld",), run_factor=9),
    "rocsparse": Row("rocsparse", KERNELS, other=copy),
    "rocsparse-relink": Row("rocsparse", KERNELS, (report.FORKING, IN_PLACE, *PEERS), relinks=True),
    "rocsparse-xfs": Row("rocsparse", KERNELS, options=("--build-id",), on_xfs=True),
    "rocsparse-xfs-sha1": Row("rocsparse", KERNELS, on_xfs=True),
    "rocsparse-compressed": Row("rocsparse", KERNELS, (), our_options=COMPRESS, other=bundlers),
    "rocsparse-stripped": Row("rocsparse", KERNELS, (), our_options=(*COMPRESS, "--offload-strip-debug")),
    "rocsparse-2x": Row("rocsparse-2x", checks.kernels_load_and_frames_unwind, ()),
}


@contextmanager
def xfs_in(scratch: Path) -> Iterator[Path]:
    """A new XFS, in an image that is mounted through a loop device. That takes root."""
    image, folder = scratch / "image", scratch / "xfs"
    folder.mkdir()
    subprocess.run(["truncate", "--size=8G", image], check=True)
    subprocess.run(["mkfs.xfs", "-q", image], check=True)
    subprocess.run(["mount", "-o", "loop", image, folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", folder], check=True)


def measure(row: Row, folder: Path, scratch: Path, runs: int) -> list[Result]:
    contenders = []
    output = scratch / "output"
    for name in ("offld", RELEASE, *row.rivals):
        options = row.options + (row.our_options if name in OURS else ())
        command = [*LINKERS[name], "@response.txt", *options, "-o", str(output)]
        forks = name == report.FORKING
        contenders.append(Contender(name, command, folder, output, row.check, forks=forks, relinks=row.relinks))
    if row.other:
        contenders.append(row.other(folder, scratch))
    return race(contenders, runs * row.run_factor)


def main() -> None:
    names, runs = suite.parse_arguments("race", __doc__, ROWS, runs=7)
    suite.make_workloads(*(ROWS[name].workload for name in names))
    results = {}
    for name in names:
        row = ROWS[name]
        with suite.scratch_for(name) as scratch:
            if not row.on_xfs:
                results[name] = measure(row, WORKLOADS / row.workload, scratch, runs)
                continue
            with xfs_in(scratch) as xfs:
                inputs = shutil.copytree(WORKLOADS / row.workload, xfs / "inputs", symlinks=True)
                os.sync()
                results[name] = measure(row, inputs, xfs, runs)
    suite.publish_race("race", results, runs, [LINKERS[tool][0] for tool in ("offld", *PEERS)])


if __name__ == "__main__":
    main()
