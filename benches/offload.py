"""Race offld against clang's pipeline on -fgpu-rdc links. Start it through run.sh."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import checks
import suite
from collectives import FILES, dispatcher, source
from measure import Contender, Result, race
from suite import OFFLD, WORKLOADS


def loads_on(targets: list[str], library: Path) -> None:
    checks.expect("__hipRegisterFunction", checks.output_of("llvm-nm", "-D", library))
    for target in targets:
        checks.kernels_load(library, target)


def offld(driver: str, *options: str) -> list[str]:
    """A link with no GPU flags, so that the driver runs nothing but offld."""
    return [driver, "-shared", f"--ld-path={OFFLD}", "-Wl,--no-fork", *(f"-Wl,{option}" for option in options)]


def under_run(*flags: str) -> list[str]:
    """What goes before an unmodified link line. Without the fork, its memory and CPU time can be seen."""
    return ["env", f"OFFLD_FLAGS={shlex.join(['--no-fork', *flags])}", OFFLD, "run", "--"]


def kernels_of(library: Path) -> set[str]:
    return {kernel["name"] for kernel in json.loads(checks.output_of(OFFLD, "inspect", "--json", library))["kernels"]}


def rccl_loads(library: Path) -> None:
    """It has the kernels of LLVM's link, and HIP 7.2 finds every one that it registers."""
    folder = WORKLOADS / "rccl"
    if kernels_of(library) != kernels_of(folder / "librccl.so"):
        raise RuntimeError(f"{library} has other kernels than LLVM's link")
    simulator = [sys.executable, str(checks.SIMULATOR / "fake_gpu.py"), f"--loader={os.environ['ON_NEWEST']}"]
    for target in ["gfx90a", "gfx1100"]:
        checks.output_of(*simulator, target, folder / "loader", library, HIP_ENABLE_DEFERRED_LOADING="0")


def rccl(scratch: Path, runs: int) -> dict[str, list[Result]]:
    suite.make_workloads("rccl")
    output = scratch / "output"
    line = [str(WORKLOADS / "rccl" / "link.sh"), "-o", str(output)]
    commands = {"clang under offld run": [*under_run(), *line], "clang": line}
    contenders = [Contender(name, command, scratch, output, rccl_loads) for name, command in commands.items()]
    return {"rccl": race(contenders, runs)}


def rocrand(scratch: Path, runs: int) -> dict[str, list[Result]]:
    suite.make_workloads("rocrand-rdc")
    targets, output = ["gfx906", "gfx1030"], scratch / "output"
    objects = [str(path) for path in sorted((WORKLOADS / "rocrand-rdc").glob("*.o"))]
    ours = partial(offld, "clang++-15", "--lto-O3")
    hipcc = ["hipcc", "-O3", "-fgpu-rdc", "--hip-link", "-shared", *(f"--offload-arch={it}" for it in targets)]
    commands = {
        "offld": ours(),
        "offld, from the cache": ours(f"--offload-cache-dir={scratch}/cache"),
        "offld --offload-gc": ours("--offload-gc"),
        "hipcc under offld run": [*under_run(), *hipcc],
        "hipcc under offld run, --offload-gc": [*under_run("--offload-gc"), *hipcc],
        "hipcc": hipcc,
    }
    end, check = [*objects, "-lamdhip64", "-o", str(output)], partial(loads_on, targets)
    cold, cached, collected, run, run_collected, theirs = race(
        [Contender(name, [*command, *end], scratch, output, check) for name, command in commands.items()], runs
    )
    return {
        "rocrand-rdc": [cold, collected, theirs],
        "rocrand-rdc, unmodified line": [run, run_collected, theirs],
        "rocrand-rdc, cached": [cached, theirs],
    }


def edit(scratch: Path, runs: int) -> dict[str, list[Result]]:
    """Each run links a version of one file that no run has seen before."""
    targets, output, objects = ["gfx900", "gfx90a"], scratch / "output", scratch / "objects"
    flags = ["-O3", "-fgpu-rdc", "--no-offload-new-driver", f"--offload-arch={','.join(targets)}"]
    (objects / "edits").mkdir(parents=True)

    def build(text: str, version: int, name: str) -> None:
        command = ["clang++", "-x", "hip", "-nogpuinc", "-nogpulib", "-fPIC", "-mcode-object-version=5", *flags]
        command.append(f"-DEDIT={version}")
        (scratch / "source.hip").write_text(text)
        subprocess.run([*command, f"-cuid={name}", "-c", "source.hip", "-o", objects / name], cwd=scratch, check=True)

    build(dispatcher(), 0, "dispatcher.o")
    for file in range(1, FILES):
        build(source(file), 0, f"{file}.o")
    for version in range(runs + 1):
        build(source(0), version, f"edits/{version}.o")

    def contender(name: str, command: list[str]) -> Contender:
        folder = Path(shutil.copytree(objects, scratch / name))
        end = [f"-L{os.environ['HIP_PREFIX']}/lib", "-lamdhip64", "-o", str(output)]
        script = f'set -- edits/*; mv "$1" 0.o; exec {shlex.join(command)} *.o {shlex.join(end)}'
        return Contender(name, ["sh", "-c", script], folder, output, partial(loads_on, targets))

    contenders = [
        contender("offld", offld("clang++", "--lto-O3", "--offload-lto=unit", "--offload-cache-dir=cache")),
        contender("clang, full LTO", ["clang++", "-shared", "--hip-link", "-no-hip-rt", "-fuse-ld=lld", *flags]),
    ]
    return {f"one of {FILES + 1} files edited": race(contenders, runs)}


ROWS: dict[str, Callable[[Path, int], dict[str, list[Result]]]] = {"edit": edit, "rocrand-rdc": rocrand, "rccl": rccl}


def main() -> None:
    rows, runs = suite.parse_arguments("offload", __doc__, ROWS, runs=3)
    results: dict[str, list[Result]] = {}
    for name in rows:
        with suite.scratch_for(name) as scratch:
            results |= ROWS[name](scratch, runs)
    suite.publish_race("offload", results, runs, [OFFLD, "clang++", "clang++-15"])


if __name__ == "__main__":
    main()
