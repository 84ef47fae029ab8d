"""Race one offld process against clang's pipeline on -fgpu-rdc links. Start it through run.sh."""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import checks
import report
from measure import Contender, Result, race

HERE = Path(__file__).resolve().parent
OFFLD, WORKLOADS, RESULTS = os.environ["OFFLD"], Path(os.environ["WORKLOADS"]).resolve(), Path(os.environ["RESULTS"])
FILES, FUNCTIONS_PER_FILE = 24, 6
HEADER = """
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct stream *);
"""
FUNCTION = """
extern "C" __device__ __attribute__((noinline)) void {name}(float *out, const float *in, int count) {{
  for (int i = __builtin_amdgcn_workitem_id_x(); i < count; i += 256 * {width}) {{
    float r[{width}];
    _Pragma("unroll") for (int j = 0; j < {width}; j++) r[j] = in[i + j * 256];
    _Pragma("unroll") for (int k = 1; k < 4; k++)
      _Pragma("unroll") for (int j = 0; j < {width}; j++) r[j] /= r[(j + k) % {width}] + {number}.5f + EDIT;
    _Pragma("unroll") for (int j = 0; j < {width}; j++) if (i + j * 256 < count) out[i + j * 256] = r[j];
  }}
}}
"""
PARAMETERS = "float *out, const float *in, int count"


def loads_on(targets: list[str], library: Path) -> None:
    checks.expect("__hipRegisterFunction", checks.output_of("llvm-nm", "-D", library))
    for target in targets:
        checks.expect("loaded", checks.on_gpu(target, *checks.with_library(library, "print('loaded')")))


def offld(driver: str, *options: str) -> list[str]:
    """A link with no GPU flags, so that the driver runs nothing but offld."""
    return [driver, "-shared", f"--ld-path={OFFLD}", "-Wl,--no-fork", *(f"-Wl,{option}" for option in options)]


def rocrand(scratch: Path, runs: int) -> dict[str, list[Result]]:
    subprocess.run([HERE / "workloads" / "make.sh", "rocrand-rdc"], check=True)
    targets, output = ["gfx906", "gfx1030"], scratch / "output"
    objects = [str(path) for path in sorted((WORKLOADS / "rocrand-rdc").glob("*.o"))]
    ours = partial(offld, "clang++-15", "--lto-O3")
    commands = {
        "offld": ours(),
        "offld, from the cache": ours(f"--offload-cache-dir={scratch}/cache"),
        "offld --offload-gc": ours("--offload-gc"),
        "hipcc": ["hipcc", "-O3", "-fgpu-rdc", "--hip-link", "-shared", *(f"--offload-arch={it}" for it in targets)],
    }
    end, check = [*objects, "-lamdhip64", "-o", str(output)], partial(loads_on, targets)
    cold, cached, collected, theirs = race(
        [Contender(name, [*command, *end], scratch, output, check) for name, command in commands.items()], runs
    )
    return {"rocrand-rdc": [cold, collected, theirs], "rocrand-rdc, cached": [cached, theirs]}


def source(file: int) -> str:
    """A file of a collectives library: large functions, and a kernel that calls into the next file."""
    first, callee = file * FUNCTIONS_PER_FILE, f"step{(file + 1) % FILES * FUNCTIONS_PER_FILE}"
    numbers = range(first, first + FUNCTIONS_PER_FILE)
    functions = [FUNCTION.format(name=f"step{it}", number=it, width=8 + 4 * (it % 6)) for it in numbers]
    kernel = f'extern "C" __global__ void kernel{file}({PARAMETERS}) {{ {callee}(out, in, count); }}'
    return "\n".join([HEADER, *functions, f'extern "C" __device__ void {callee}({PARAMETERS});', kernel])


def dispatcher() -> str:
    names = [f"step{number}" for number in range(FILES * FUNCTIONS_PER_FILE)]
    declarations = [f'extern "C" __device__ void {name}({PARAMETERS});' for name in names]
    table = f"__device__ void (*steps[])({PARAMETERS}) = {{{', '.join(names)}}};"
    kernel = f'extern "C" __global__ void dispatch(int which, {PARAMETERS}) {{ steps[which](out, in, count); }}'
    return "\n".join([HEADER, *declarations, table, kernel])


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


ROWS: dict[str, Callable[[Path, int], dict[str, list[Result]]]] = {"edit": edit, "rocrand-rdc": rocrand}


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.sh offload", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"by default all of: {', '.join(ROWS)}")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each link")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(unknown)}")

    results: dict[str, list[Result]] = {}
    for name in arguments.rows or ROWS:
        print(f"racing on {name}", flush=True)
        with tempfile.TemporaryDirectory(dir=RESULTS) as scratch:
            results |= ROWS[name](Path(scratch), arguments.runs)
            os.chdir(RESULTS)

    versions = [checks.output_of(tool, "--version") for tool in (OFFLD, "clang++", "clang++-15")]
    table = report.race_table(results)
    table += report.method(arguments.runs, [version.splitlines()[0] for version in versions], RESULTS)
    (RESULTS / "offload.md").write_text(table)
    (RESULTS / "offload.svg").write_text(report.chart(results))
    print(table)


if __name__ == "__main__":
    main()
