"""Generate HIP programs, link them in every mode, and compare what they compute with the host's result."""

import argparse
import functools
import json
import os
import re
import resource
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from disassembly import CodeObject, shortfall
from generator import Kernel, Program, generate
from gpu import Gpu, run_on_host
from links import SIMULATED, Builder, CompileError, Link

PROGRAMS_PER_SEED = 8
COUNTS = ["programs", "links", "runs", "descriptors", "refused links", "warned faults", "not compiled", "failures"]
Judge = Callable[[Program, Kernel], str | None]


def was_foretold(link: Link, program: Program, kernel: Kernel, fault: str) -> bool:
    """Machine code may be wrong after a warning that names the kernel and the thing that it lacks."""
    if not link.has_machine_code or "NotImplementedError" in fault:
        return False
    subject = "stack|scratch" if "scratch" in fault else "register" if "GPRs" in fault else "LDS|__shared__"
    if any(kernel.name in message and re.search(subject, message) for message in link.messages.split("offld: ")):
        return True
    # Before version 23, LLVM puts a trap in place of an access to LDS that no kernel of the file makes, and warns.
    warning = "local memory global used by non-kernel function"
    by_compiler = re.search(rf"{warning}\n.*{program.name}_", link.compiler_messages)
    by_code_generator = re.search(rf"{program.name}_.*{warning}", link.messages)
    has_trap = bool(by_compiler or by_code_generator)
    return has_trap and ("a trap" in fault or "bytes of LDS" in fault)


class Batch:
    """The programs of one seed."""

    def __init__(self, options: argparse.Namespace, seed: int, folder: Path, gpu: Gpu, counts: Counter[str]) -> None:
        self.options = options
        self.seed = seed
        self.folder = folder
        self.gpu = gpu
        self.counts = counts
        self.builder = Builder(options.linker, seed, folder)
        indices = list(range(PROGRAMS_PER_SEED)) if options.program is None else [options.program]
        self.programs = generate(seed, indices, folder)
        self.kernels = [(program, kernel) for program in self.programs for kernel in program.kernels]
        self.lld_links: dict[str, Link] = {}
        reference = self.builder.host_reference()
        self.expected = {kernel.name: run_on_host(reference, kernel) for _, kernel in self.kernels}

    def wrong_result(self, file: str, program: Program, kernel: Kernel) -> str | None:
        result = self.gpu.run(self.folder / file, program, kernel)
        if isinstance(result, str):
            return result
        expected = self.expected[kernel.name]
        return None if result == expected else f"gives {result}, and {expected} on the host"

    def judge(self, link: Link, file: str) -> Judge:
        """A function that says what is wrong with a kernel of the file, if anything is."""
        if link.target == SIMULATED:
            return functools.partial(self.wrong_result, file)
        return functools.partial(shortfall, CodeObject(self.folder / file, link.target))

    def lld_link(self, link: Link) -> Link:
        if link.mode not in self.lld_links:
            self.lld_links[link.mode] = self.builder.link_with_lld(link)
        return self.lld_links[link.mode]

    def works_from_lld(self, link: Link, program: Program, kernel: Kernel) -> bool:
        # A descriptor that passes lower bounds is not thereby right.
        if link.target != SIMULATED:
            return False
        peer = self.lld_link(link)
        return peer.succeeded and self.wrong_result(peer.output, program, kernel) is None

    def fail(self, link: Link, what: str) -> None:
        self.counts["failures"] += 1
        forms = ", ".join(str(form) for form in link.forms)
        print(f"FAIL seed {self.seed} {link.mode} ({link.target}; {forms}): {what}")
        if self.options.keep is None:
            replay = f"--hip {self.options.hip} --mode {link.mode} --keep seed{self.seed} {self.seed}"
            print(f"  replay: scripts/check-programs.sh {replay}", flush=True)

    def check_refusal(self, link: Link) -> None:
        """Only machine code may be refused, in words that name a kernel, and only if lld's link fails too."""
        errors = [message for message in link.messages.split("offld: ") if message.startswith("error: ")]
        named = [(program, kernel) for program, kernel in self.kernels if kernel.name in "".join(errors)]
        names_a_kernel = all("_kernel" in error and "code generation" not in error for error in errors)
        is_allowed = link.has_machine_code and bool(errors) and names_a_kernel and not link.crashed
        if is_allowed and not (named and all(self.works_from_lld(link, *pair) for pair in named)):
            self.counts["refused links"] += 1
        elif "killed by signal" in link.messages and self.lld_link(link).crashed:
            self.counts["not compiled"] += 1
            print(f"seed {self.seed} {link.mode}: LLVM crashes, in lld too")
        else:
            self.fail(link, "the link fails\n  " + "\n  ".join(link.messages.splitlines()[-6:]))

    def check_warnings(self, link: Link) -> None:
        """A warning about a kernel needs a reason: machine code, or a stack that may have no bound."""
        open_ended = [f"{program.name}_" for program in self.programs if program.calls_pointers or not program.bounded]
        for message in link.messages.split("offld: "):
            if not message.startswith("warning: ") or re.search("full LTO|code generation|--offload-gc", message):
                continue
            has_reason = link.has_machine_code or any(name in message for name in open_ended)
            if "_kernel" not in message or not has_reason:
                self.fail(link, f"a needless {message.strip()}")

    def check_kernels(self, link: Link) -> None:
        judge = self.judge(link, link.output)
        for program in self.programs:
            self.counts["runs" if link.target == SIMULATED else "descriptors"] += 1
            for kernel in program.kernels:
                fault = judge(program, kernel)
                if fault is None:
                    continue
                if not was_foretold(link, program, kernel, fault):
                    self.fail(link, f"{kernel.name}: {fault}")
                elif self.works_from_lld(link, program, kernel):
                    self.fail(link, f"{kernel.name} runs from lld's link: {fault}")
                else:
                    self.counts["warned faults"] += 1

    def check_figures(self, link: Link, full_output: str) -> None:
        """Splitting changes no kernel's registers, scratch or LDS, but that VCC may be counted."""

        def figures(file: str) -> dict[str, dict[str, Any]]:
            report = self.builder.run_tool([self.options.linker, "inspect", "--json", file])
            return {kernel["name"]: kernel | {"code_size": None} for kernel in json.loads(report)["kernels"]}

        split, full = figures(link.output), figures(full_output)
        for name in sorted(split.keys() | full.keys()):
            counts_vcc = name in full and split.get(name) == full[name] | {"sgprs": full[name]["sgprs"] + 2}
            if split.get(name) != full.get(name) and not counts_vcc:
                self.fail(link, f"{split.get(name)}, and with full LTO {full.get(name)}")

    def check(self) -> None:
        self.counts["programs"] += len(self.programs)
        for mode, build in self.builder.modes().items():
            if self.options.mode and mode not in self.options.mode:
                continue
            try:
                link = build()
            except CompileError as error:
                self.counts["not compiled"] += 1
                print(f"seed {self.seed} {mode}: the compiler fails: {str(error)[:1000]}")
                continue
            self.counts["links"] += 1
            (self.folder / f"{mode}.log").write_text(link.compiler_messages + link.messages)
            if link.succeeded:
                self.check_warnings(link)
                self.check_kernels(link)
                if link.full_output:
                    self.check_figures(link, link.full_output)
            else:
                self.check_refusal(link)


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--linker", required=True)
    parser.add_argument("--hip", choices=["6.3", "7.2", "both"], default="both", help="both: 7.2 for odd seeds")
    parser.add_argument("--mode", action="append", help="only this mode; may be repeated")
    parser.add_argument("--program", type=int, help="only this program of each seed")
    parser.add_argument("--keep", type=Path, help="leave each seed's files, and commands.sh, in this folder")
    parser.add_argument("seeds", nargs="+", type=seed_range, help="N or FIRST-LAST")
    return parser.parse_args()


def cpu_seconds() -> float:
    usages = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def main(options: argparse.Namespace, scratch: Path) -> int:
    os.environ["PATH"] = f"{os.environ['LLVM_BIN']}:{os.environ['PATH']}"
    seeds = [seed for seeds in options.seeds for seed in seeds]
    by_runtime = {options.hip: seeds}
    if options.hip == "both":
        by_runtime = {"6.3": [seed for seed in seeds if seed % 2 == 0], "7.2": [seed for seed in seeds if seed % 2]}
    counts: Counter[str] = Counter()
    for options.hip, seeds in by_runtime.items():
        gpu = Gpu(options.hip, scratch)
        for seed in seeds:
            folder = (options.keep or scratch).resolve() / str(seed)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            Batch(options, seed, folder, gpu, counts).check()
            if options.keep is None:
                shutil.rmtree(folder)
            print(f"seed {seed} on HIP {options.hip}: {counts['failures']} failures so far", flush=True)
        gpu.stop()
    print(", ".join(f"{counts[what]} {what}" for what in COUNTS) + f"; {cpu_seconds():.0f} s of CPU")
    return int(counts["failures"] > 0 or counts["links"] == 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(parse_arguments(), Path(temporary)))
