"""Race offld against clang's pipeline on -fgpu-rdc links. Start it through run.sh."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import checks
import report
import suite
from chains import Schedule
from collectives import FILES, dispatcher, source
from measure import Contender, Result, clear
from suite import OFFLD, WORKLOADS

SPLIT = "--offload-lto=split"
# The best that a user can do without offld. Clang 22 asks for 8 partitions by itself.
BASELINE = "clang 22, 8 partitions, targets at once"
TARGETS_AT_ONCE = [sys.executable, str(Path(__file__).resolve().parent / "targets_at_once.py")]
ROCRAND_TARGETS = ["gfx906", "gfx1030"]
BUNDLE_SECTION = "__CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa-"
FIGURES = ["vgprs", "agprs", "sgprs", "scratch", "dynamic_stack", "lds"]
PROJECTED_CORES = [16, 64]
Check = Callable[[Path], object]


@dataclass
class Findings:
    races: dict[str, list[Result]]
    tables: list[str] = field(default_factory=list)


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


def inspect(library: Path) -> Any:
    return json.loads(checks.output_of(OFFLD, "inspect", "--json", library))


def kernels_of(library: Path) -> set[str]:
    return {kernel["name"] for kernel in inspect(library)["kernels"]}


def rccl_loads(library: Path) -> None:
    """It has the kernels of LLVM's link, and HIP 7.2 finds every one that it registers."""
    folder = WORKLOADS / "rccl"
    if kernels_of(library) != kernels_of(folder / "librccl.so"):
        raise RuntimeError(f"{library} has other kernels than LLVM's link")
    simulator = [sys.executable, str(checks.SIMULATOR / "fake_gpu.py"), f"--loader={os.environ['ON_NEWEST']}"]
    for target in ["gfx90a", "gfx1100"]:
        checks.output_of(*simulator, target, folder / "loader", library, HIP_ENABLE_DEFERRED_LOADING="0")


def rccl_line(output: Path) -> list[str]:
    suite.make_workloads("rccl")
    return [str(WORKLOADS / "rccl" / "link.sh"), "-o", str(output)]


def rocrand_objects() -> list[Path]:
    suite.make_workloads("rocrand-rdc")
    return sorted((WORKLOADS / "rocrand-rdc").glob("*.o"))


def rocrand_end(objects: list[Path], output: Path) -> list[str]:
    return [*map(str, objects), "-lamdhip64", "-o", str(output)]


def kernel_table(workload: str, reports: dict[str, Any]) -> str:
    """What `offld inspect` says of each output. The first is that of full LTO."""

    def figures(inspected: Any) -> dict[tuple[str, str], list[int]]:
        return {(kernel["target"], kernel["name"]): [kernel[key] for key in FIGURES] for kernel in inspected["kernels"]}

    full = figures(next(iter(reports.values())))
    rows = [
        [
            name,
            len(inspected["kernels"]),
            sum(own != full[kernel] for kernel, own in figures(inspected).items()),
            *(sum(kernel[key] for kernel in inspected["kernels"]) for key in ["vgprs", "sgprs", "scratch", "lds"]),
            f"{sum(target['code'] for target in inspected['targets']) / 1e6:.3f}",
        ]
        for name, inspected in reports.items()
    ]
    header = [f"`{workload}`", "Kernels", "Unlike `full`", "VGPRs", "SGPRs", "Scratch", "LDS", "Code MB"]
    return report.table(header, rows)


def run_once(contender: Contender) -> Result:
    """Gives the figures of one run, and leaves its output."""
    peak = contender.output.with_suffix(".peak")
    command = ["/usr/bin/time", "-f", "%M", "-o", str(peak), *contender.command]
    clear(contender.output)
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=contender.folder)
    _, status, usage = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, contender.command)
    cpu = usage.ru_utime + usage.ru_stime
    return Result(contender.name, wall, cpu, int(peak.read_text()) / 1024, contender.output.stat().st_size)


def race(contenders: list[Contender], runs: int) -> list[Result]:
    """These links are long and need no warming up, so the run whose output is checked is a timed one."""
    laps: list[list[Result]] = [[] for _ in contenders]
    for lap in range(runs):
        for contender, results in zip(contenders, laps):
            results.append(run_once(contender))
            if lap == 0:
                contender.check(contender.output)
    return [
        results[0]._replace(wall=median(run.wall for run in results), cpu=median(run.cpu for run in results))
        for results in laps
    ]


def race_lines(commands: dict[str, list[str]], scratch: Path, check: Check, runs: int) -> list[Result]:
    return race([Contender(name, line, scratch, scratch / "output", check) for name, line in commands.items()], runs)


def race_with_kernels(
    workload: str, commands: dict[str, list[str]], scratch: Path, check: Check, runs: int
) -> Findings:
    reports = []

    def check_and_inspect(library: Path) -> None:
        check(library)
        reports.append(inspect(library))

    results = race_lines(commands, scratch, check_and_inspect, runs)
    return Findings({workload: results}, [kernel_table(workload, dict(zip(commands, reports)))])


def rccl(scratch: Path, runs: int) -> Findings:
    line = rccl_line(scratch / "output")
    commands = {
        "offld": [*under_run(), *line],
        "offld, split": [*under_run(SPLIT), *line],
        BASELINE: [*TARGETS_AT_ONCE, *line],
    }
    return race_with_kernels("rccl", commands, scratch, rccl_loads, runs)


def rccl_unmodified(scratch: Path, runs: int) -> Findings:
    line = rccl_line(scratch / "output")
    commands = {"clang under offld run": [*under_run(), *line], "clang": line}
    return Findings({"rccl, unmodified line": race_lines(commands, scratch, rccl_loads, runs)})


def rocrand(scratch: Path, runs: int) -> Findings:
    """LLVM 22 generates the code in each row. The objects are clang 15's, and so of code object version 4."""
    # Clang 22 finds device code only under a triple of four parts.
    renames = [f"--rename-section={BUNDLE_SECTION}{it}={BUNDLE_SECTION}-{it}" for it in ROCRAND_TARGETS]
    for original in rocrand_objects():
        checks.output_of("llvm-objcopy", *renames, original, scratch / original.name)
    end = rocrand_end(sorted(scratch.glob("*.o")), scratch / "output")
    ours = partial(offld, "clang++-15", "--lto-O3", f"--llvm-dir={Path(os.environ['LLVM_BIN']).parent}")
    clang = ["clang++", "-O3", "-fgpu-rdc", "--hip-link", "--no-offload-new-driver", "-no-hip-rt"]
    clang += ["-shared", "-fuse-ld=lld", "-mcode-object-version=4", f"--offload-arch={','.join(ROCRAND_TARGETS)}"]
    clang += ["-Xoffload-linker", "-plugin-opt=-amdhsa-code-object-version=4"]
    commands = {
        "offld": [*ours(), *end],
        "offld, split": [*ours(SPLIT), *end],
        BASELINE: [*TARGETS_AT_ONCE, *clang, *end],
    }
    return race_with_kernels("rocrand-rdc", commands, scratch, partial(loads_on, ROCRAND_TARGETS), runs)


def rocrand_unmodified(scratch: Path, runs: int) -> Findings:
    line = ["hipcc", "-O3", "-fgpu-rdc", "--hip-link", "-shared", *(f"--offload-arch={it}" for it in ROCRAND_TARGETS)]
    line += rocrand_end(rocrand_objects(), scratch / "output")
    cache = f"--offload-cache-dir={scratch}/cache"
    commands = {
        "hipcc under offld run": [*under_run(), *line],
        "hipcc under offld run, --offload-gc": [*under_run("--offload-gc"), *line],
        "hipcc": line,
        "hipcc under offld run, from the cache": [*under_run(cache), *line],
    }
    subprocess.run([*under_run(cache), *line], cwd=scratch, check=True)
    *cold, theirs, cached = race_lines(commands, scratch, partial(loads_on, ROCRAND_TARGETS), runs)
    return Findings({"rocrand-rdc, unmodified line": [*cold, theirs], "rocrand-rdc, cached": [cached, theirs]})


def chains(workload: str, link: Callable[..., list[str]], target: str, scratch: Path, runs: int) -> Findings:
    """One target, one job at a time. `link` makes the command from options for offld."""
    output, trace = scratch / "output", scratch / "trace.json"
    options = [f"--offload-arch={target}", "--offload-jobs=1", f"--time-trace={trace}", "--time-trace-granularity=0"]
    schedules, reports = {}, {}
    for mode in ["full", "split"]:
        contender = Contender(mode, link(*options, f"--offload-lto={mode}"), scratch, output, inspect)
        laps = [Schedule.read(trace, run_once(contender).wall) for _ in range(runs)]
        schedules[mode] = sorted(laps, key=Schedule.longest_chain)[runs // 2]
        reports[mode] = inspect(output)
    rows = [
        [
            mode,
            sum(map(len, schedule.batches)),
            report.duration(schedule.wall),
            " + ".join(f"{time:.2f}" for time in [*map(max, schedule.batches), schedule.own_time()]),
            report.duration(schedule.longest_chain()),
            f"{schedule.longest_chain() / schedules['full'].longest_chain():.0%}",
            *(report.duration(schedule.projected(cores, targets=2)) for cores in PROJECTED_CORES),
        ]
        for mode, schedule in schedules.items()
    ]
    header = [f"`{workload}`, {target}", "Jobs", "One at a time", "Longest of each batch + offld", "Longest chain"]
    header += ["Of `full`'s", *(f"Projection: 2 targets, {cores} cores" for cores in PROJECTED_CORES)]
    return Findings({}, [report.table(header, rows), kernel_table(f"{workload}, {target}", reports)])


def rocrand_chains(scratch: Path, runs: int) -> Findings:
    end = rocrand_end(rocrand_objects(), scratch / "output")
    return chains("rocrand-rdc", lambda *it: [*offld("clang++-15", "--lto-O3", *it), *end], "gfx906", scratch, runs)


def rccl_chains(scratch: Path, runs: int) -> Findings:
    suite.make_workloads("rccl")
    end = [*map(str, sorted((WORKLOADS / "rccl").glob("*.o"))), "-o", str(scratch / "output")]
    return chains("rccl", lambda *it: [*offld("clang++", "--lto-O3", *it), *end], "gfx90a", scratch, runs)


def with_edited_kernel(original: Path, target: str, version: int, edited: Path) -> None:
    """Adds an instruction to the first kernel in the object's bitcode, which spares minutes of compiling its source."""
    section, bitcode = BUNDLE_SECTION + target, edited.with_suffix(".bc")
    checks.output_of("llvm-objcopy", f"--dump-section={section}={bitcode}", original, edited)
    text = checks.output_of("llvm-dis-15", bitcode, "-o", "-")
    instruction = f'  call void asm sideeffect "s_nop {version}", ""()\n'
    text, count = re.subn(
        r"^define .*amdgpu_kernel .*\n", lambda line: line[0] + instruction, text, count=1, flags=re.M
    )
    if count != 1:
        raise RuntimeError(f"{original} has no kernel")
    subprocess.run(["llvm-as-15", "-o", bitcode], input=text, text=True, check=True)
    checks.output_of("llvm-objcopy", f"--update-section={section}={bitcode}", original, edited)


def rocrand_edit(scratch: Path, runs: int) -> Findings:
    """One target. Each run links a version of one kernel that the cache has not seen."""
    target, output = "gfx906", scratch / "output"
    # The other objects hold only tables.
    kernels = WORKLOADS / "rocrand-rdc" / "rocrand.o"
    objects = [path for path in rocrand_objects() if path != kernels]
    for version in range(runs + 1):
        with_edited_kernel(kernels, target, version, scratch / f"{version}.o")

    def contender(mode: str) -> Contender:
        folder = scratch / mode
        (folder / "edits").mkdir(parents=True)
        for version in range(runs + 1):
            os.link(scratch / f"{version}.o", folder / "edits" / f"{version}.o")
        options = ["--lto-O3", f"--offload-arch={target}", f"--offload-lto={mode}", "--offload-cache-dir=cache"]
        command = [*offld("clang++-15", *options), *rocrand_end([Path("edited.o"), *objects], output)]
        script = f'set -- edits/*; mv "$1" edited.o; exec {shlex.join(command)}'
        return Contender(f"offld, {mode}", ["sh", "-c", script], folder, output, partial(loads_on, [target]))

    split, full = contender("split"), contender("full")
    run_once(split)
    return Findings({f"rocrand-rdc, {target}, one kernel edited": race([split, full], runs)})


def edit(scratch: Path, runs: int) -> Findings:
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
    run_once(contenders[0])
    return Findings({f"one of {FILES + 1} files edited": race(contenders, runs)})


ROWS: dict[str, Callable[[Path, int], Findings]] = {
    "edit": edit,
    "rocrand-rdc": rocrand,
    "rocrand-rdc-run": rocrand_unmodified,
    "rocrand-rdc-chain": rocrand_chains,
    "rocrand-rdc-edit": rocrand_edit,
    "rccl": rccl,
    "rccl-run": rccl_unmodified,
    "rccl-chain": rccl_chains,
}


def main() -> None:
    rows, runs = suite.parse_arguments("offload", __doc__, ROWS, runs=3)
    races: dict[str, list[Result]] = {}
    tables: list[str] = []
    for name in rows:
        with suite.scratch_for(name) as scratch:
            findings = ROWS[name](scratch, runs)
        races |= findings.races
        tables += findings.tables
    if races:
        (suite.RESULTS / "offload.svg").write_text(report.chart(races))
        tables.insert(0, report.race_table(races))
    versions = [checks.output_of(tool, "--version").splitlines()[0] for tool in [OFFLD, "clang++", "clang++-15"]]
    machine = report.method(runs, versions, suite.RESULTS).splitlines()[-2:]
    method = (
        f"Medians of {runs} interleaved runs, the first of which was checked. Peak memory is the largest process's."
    )
    suite.publish_table("offload", "\n".join([*tables, method, *machine, ""]))


if __name__ == "__main__":
    main()
