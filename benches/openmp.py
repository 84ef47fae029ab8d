"""Race offld against clang-linker-wrapper on an OpenMP link for two GPUs. Start it through run.sh."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import checks
import suite
from measure import Contender, Result, race
from suite import OFFLD

FILES, REGIONS, POINTS = 16, 12, 8
TARGETS = "--offload-arch=gfx90a,gfx1100"
LLVM = Path(os.environ["LLVM_BIN"]).parent
RUNTIME = Path(os.environ["OPENMP"], "22", "lib", "amdgcn-amd-amdhsa")


def solver(file: int) -> str:
    """Target regions as a stencil code has them: parallel loops that call a function of the next file."""
    text = f"""
#pragma omp declare target
unsigned flux_{(file + 1) % FILES}(unsigned, unsigned);
unsigned flux_{file}(unsigned left, unsigned right) {{ return left * {2 * file + 3} + (right ^ left >> 3); }}
#pragma omp end declare target
"""
    for region in range(REGIONS):
        text += f"""
void sweep_{file}_{region}(const unsigned *old, unsigned *new, int size, int is_offloaded) {{
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(32) if(target: is_offloaded) \\
    map(to: old[:size]) map(from: new[:size])
  for (int i = 0; i < size; i++) {{
    unsigned value = {region};
    for (int k = 0; k < {region + 2}; k++) value = flux_{(file + 1) % FILES}(value, old[(i + k) & (size - 1)]);
    new[i] = value;
  }}
}}
"""
    return text


def driver() -> str:
    """Runs one region of each file on the device and on the host, and counts the points that agree."""
    sweeps = [f"sweep_{file}_{file % REGIONS}" for file in range(FILES)]
    return f"""
int printf(const char *, ...);
typedef void sweep(const unsigned *, unsigned *, int, int);
sweep {", ".join(sweeps)}, *sweeps[] = {{ {", ".join(sweeps)} }};
int main(void) {{
  unsigned old[{POINTS}], device[{POINTS}], host[{POINTS}], equal = 0;
  for (int i = 0; i < {POINTS}; i++) old[i] = i * i + 1;
  for (int file = 0; file < {FILES}; file++) {{
    sweeps[file](old, device, {POINTS}, 1);
    sweeps[file](old, host, {POINTS}, 0);
    for (int i = 0; i < {POINTS}; i++) equal += device[i] == host[i];
  }}
  printf("%u points agree\\n", equal);
}}
"""


def agrees_with_host(program: Path) -> None:
    images = checks.output_of("llvm-objdump", "--offloading", program)
    checks.expect("gfx90a", images)
    libraries = f"{LLVM / 'lib'}:{os.environ['HIP_PREFIX']}/lib"
    simulator = [sys.executable, str(checks.SIMULATOR / "fake_gpu.py"), "gfx1100"]
    printed = checks.output_of(*simulator, program, LD_LIBRARY_PATH=libraries, OMP_TARGET_OFFLOAD="mandatory")
    checks.expect(f"{FILES * POINTS} points agree", printed)


def two_targets(scratch: Path, runs: int) -> dict[str, list[Result]]:
    sources = {"main": driver()} | {f"solver_{file}": solver(file) for file in range(FILES)}
    for name, text in sources.items():
        (scratch / f"{name}.c").write_text(text)
    flags = ["clang", "-O3", "-fopenmp", TARGETS, "-nogpulib"]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        run = partial(subprocess.run, cwd=scratch, check=True)
        list(pool.map(run, [[*flags, "-c", f"{name}.c"] for name in sources]))

    output = scratch / "output"
    line = [*flags, *(f"{name}.o" for name in sources), "-o", str(output)]
    line += ["-Xoffload-linker", f"-L{RUNTIME}", "-Xoffload-linker", "-lompdevice"]

    def under_run(cache: str) -> list[str]:
        return ["env", f"OFFLD_FLAGS=--no-fork --offload-cache-dir={cache}", OFFLD, "run", "--strict", "--", *line]

    commands = {
        "offld": under_run(""),
        "offld, from the cache": under_run(str(scratch / "cache")),
        "clang-linker-wrapper --wrapper-jobs=2": [*line, "-fuse-ld=lld", "-Wl,--wrapper-jobs=2"],
    }
    contenders = [Contender(name, command, scratch, output, agrees_with_host) for name, command in commands.items()]
    cold, cached, theirs = race(contenders, runs)
    return {"OpenMP, two targets": [cold, theirs], "OpenMP, two targets, cached": [cached, theirs]}


def main() -> None:
    _, runs = suite.parse_arguments("openmp", __doc__, {"two-targets": two_targets}, runs=3)
    with suite.scratch_for("openmp") as scratch:
        results = two_targets(scratch, runs)
    suite.publish_race("openmp", results, runs, [OFFLD, "clang"])


if __name__ == "__main__":
    main()
