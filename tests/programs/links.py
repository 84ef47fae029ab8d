"""Compile a batch's files in each form, and link them in each mode."""

import os
import random
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from generator import FILES, PLAIN_FILES

HERE = Path(__file__).resolve().parent
SIMULATED = "gfx1100"
# Each batch is also linked for one of these.
OTHER_TARGETS = [
    "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90a", "gfx942", "gfx942", "gfx950", "gfx1030",
    "gfx1030 -mwavefrontsize64", "gfx1100 -mwavefrontsize64", "gfx1151", "gfx1201", "gfx1201 -mwavefrontsize64",
]  # fmt: skip
COMPILERS = {22: "clang", 23: os.environ["CLANG23"]}
LLVM_23 = Path(COMPILERS[23]).parents[1]
LANGUAGE = ["-std=c++17", "-fno-rtti", "-fno-exceptions", "-fPIC", f"-I{HERE}"]
# Setting up the device heap takes the simulator ten seconds.
HIP = "-x hip -nogpuinc -nogpulib -fgpu-rdc -Xclang -default-function-attr -Xclang amdgpu-no-heap-ptr".split()
DEVICE_ONLY = ["--cuda-device-only", "--no-gpu-bundle-output"]
MACHINE_CODE = {22: "-Xclang -emit-obj", 23: "-fno-offload-lto -mllvm -amdgpu-enable-object-linking"}


@dataclass(frozen=True)
class Form:
    compiler: int
    machine_code: bool

    def __str__(self) -> str:
        return f"{'machine' if self.machine_code else 'bitcode'}{self.compiler}"


BITCODE = {compiler: Form(compiler, machine_code=False) for compiler in COMPILERS}
MACHINE = {compiler: Form(compiler, machine_code=True) for compiler in COMPILERS}


@dataclass
class Link:
    mode: str
    target: str
    forms: list[Form]  # of each file
    output: str
    random: random.Random
    level: str = "2"  # of optimization at link time
    objects: list[str] = field(default_factory=list)
    order: list[int] = field(default_factory=list)  # of the files on the link line: the first copy of a template wins
    merged: list[int] = field(default_factory=list)  # the files that went through a device -r together
    has_machine_code: bool = False
    succeeded: bool = True
    crashed: bool = False
    messages: str = ""
    compiler_messages: str = ""
    last_command: list[str] = field(default_factory=list)
    full_output: str | None = None  # the same link with full LTO, whose kernels a split one must match

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability


class CompileError(Exception):
    """The compiler failed, which is no fault of the linker's."""


class Builder:
    """Builds in one batch's folder, and logs each command in commands.sh there."""

    def __init__(self, linker: str, seed: int, folder: Path) -> None:
        self.linker = linker
        self.seed = seed
        self.folder = folder
        self.compiled: dict[str, str] = {}  # what the compiler said, by object
        chooser = random.Random(f"flags {seed}")
        self.other_target = chooser.choice(OTHER_TARGETS)
        self.other_compiler = chooser.choice(list(COMPILERS))
        self.compiler_with_new_driver = chooser.choice(list(COMPILERS))
        self.compiler_under_run = chooser.choice(list(COMPILERS))
        self.version = chooser.choice([4, 5, 5, 5, 6])
        self.levels = [chooser.choice("0112222333") for _ in range(FILES)]
        self.stack_sizes = [chooser.random() < 0.6 for _ in range(FILES)]
        self.function_sections = [chooser.random() < 0.5 for _ in range(FILES)]

    def run(self, command: list[str]) -> subprocess.CompletedProcess[str]:
        with open(self.folder / "commands.sh", "a") as log:
            print(shlex.join(command), file=log)
        return subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run_tool(self, command: list[str]) -> str:
        done = self.run(command)
        if done.returncode:
            raise CompileError(f"{shlex.join(command)}\n{done.stdout}")
        return done.stdout

    def host_reference(self) -> Path:
        sources = [f"file{file}.hip" for file in range(FILES)]
        flags = ["-x", "c++", "-w", "-shared", "-nostdlib", "-fuse-ld=lld", "-o", "reference.so"]
        self.run_tool(["clang", *LANGUAGE, *flags, *sources])
        return self.folder / "reference.so"

    def compile(self, link: Link, kind: str, flags: list[str]) -> None:
        processor, *features = link.target.split()
        for file, form in enumerate(link.forms):
            name = f"file{file}.{''.join(link.target.split())}.{form}.{kind}.o"
            if name not in self.compiled:
                command = [COMPILERS[form.compiler], *HIP, *LANGUAGE, *flags, f"--offload-arch={processor}", *features]
                command += [f"-O{self.levels[file]}", f"-mcode-object-version={self.version}"]
                if form.machine_code:
                    command += ["-DMACHINE_CODE", *MACHINE_CODE[form.compiler].split()]
                if form == MACHINE[22] and self.stack_sizes[file]:
                    command.append("-fstack-size-section")
                if self.function_sections[file]:
                    command += ["-ffunction-sections", "-fdata-sections"]
                self.compiled[name] = self.run_tool([*command, "-c", f"file{file}.hip", "-o", name])
            link.objects.append(name)
            link.has_machine_code |= form.machine_code
            link.compiler_messages += self.compiled[name]

    def step(self, link: Link, command: list[str]) -> None:
        if not link.succeeded:
            return
        done = self.run(command)
        link.last_command = command
        link.messages += done.stdout
        link.succeeded = done.returncode == 0
        link.crashed = done.returncode not in (0, 1)

    def inputs(self, link: Link) -> list[str]:
        """The objects in some order, or the first ones and an archive of the rest."""
        if link.chance(0.7):
            link.order = link.random.sample(range(FILES), FILES)
            return [link.objects[file] for file in link.order]
        plain = link.random.sample(range(PLAIN_FILES), PLAIN_FILES)
        link.order = [*plain, *range(PLAIN_FILES, FILES)]
        self.run_tool(["llvm-ar", "rcS", f"{link.mode}.a", *link.objects[PLAIN_FILES:]])
        return [*(link.objects[file] for file in plain), f"{link.mode}.a"]

    def code_generation(self, link: Link, lto: str) -> list[str]:
        if all(form.machine_code for form in link.forms):
            return []
        options = [f"--offload-lto={lto}", f"--lto-O{link.level}"]
        if BITCODE[23] in link.forms:
            options.append(f"--llvm-dir={LLVM_23}")
        return options

    def final_device_link(self, link: Link, arguments: list[str]) -> None:
        options = link.random.choice([[], ["--gc-sections"], ["--offload-internalize=all"]])
        self.step(link, [self.linker, "-shared", "--no-undefined", *options, *arguments, "-o", link.output])

    def device_link(self, link: Link, lto: str) -> None:
        self.compile(link, "device", DEVICE_ONLY)
        self.final_device_link(link, self.code_generation(link, lto) + self.inputs(link))
        if lto == "split" and link.succeeded and not link.has_machine_code:
            link.full_output = f"{link.mode}.full.co"
            self.run([*link.last_command, "--offload-lto=full", "-o", link.full_output])

    def relocatable_link(self, link: Link, lto: str) -> None:
        """Two of the files go through -r first. With internalization the third becomes an image too."""
        self.compile(link, "device", DEVICE_ONLY)
        link.has_machine_code = True
        alone, *link.merged = link.random.sample(range(FILES), FILES)
        single = link.objects[alone]
        options = self.code_generation(link, lto)
        merge = [self.linker, "-r", *options]
        if link.chance(0.5):
            merge += ["--offload-internalize=exports", "--offload-export=*_api*"]
            self.step(link, [*merge, single, "-o", f"{link.mode}.single.o"])
            single = f"{link.mode}.single.o"
        pair = f"{link.mode}.pair.o"
        self.step(link, [*merge, *(link.objects[file] for file in link.merged), "-o", pair])
        if link.chance(0.5):
            link.order = [alone, *link.merged]
            self.final_device_link(link, [*options, single, pair])
        else:
            link.order = [*link.merged, alone]
            self.final_device_link(link, [*options, pair, single])

    def host_link(self, link: Link, lto: str) -> None:
        """A shared library with the launchers, by offld alone or by clang's --hip-link under `offld run`."""
        compiler = link.forms[0].compiler
        driver = "--offload-new-driver" if compiler == self.compiler_with_new_driver else "--no-offload-new-driver"
        self.compile(link, "host", [driver])
        options = self.code_generation(link, lto)
        clang = [COMPILERS[compiler], "-shared", "-o", link.output, *self.inputs(link)]
        if link.chance(0.5):
            (self.folder / "exports.map").write_text("{ global: *_run; local: *; };\n")
            clang.append("-Wl,--gc-sections,--version-script=exports.map")
            options.append("--offload-gc")

        if compiler == self.compiler_under_run:
            clang += ["--hip-link", "-fgpu-rdc", "-nogpulib", "-no-hip-rt", driver, f"--offload-arch={link.target}"]
            clang += [f"-mcode-object-version={self.version}", f"-O{link.level}", "-Wno-unused-command-line-argument"]
            self.step(link, ["env", f"OFFLD_FLAGS={' '.join(options)}", self.linker, "run", "--", *clang])
            return
        if link.chance(0.3):
            self.step(
                link,
                [self.linker, "-r", *options, *(link.objects[file] for file in link.order), "-o", f"{link.mode}.o"],
            )
            self.step(link, ["clang", f"--ld-path={self.linker}", "-shared", f"{link.mode}.o", "-o", link.output])
            return
        self.step(link, [*clang, f"--ld-path={self.linker}", *(f"-Wl,{option}" for option in options)])

    def modes(self) -> dict[str, Callable[[], Link]]:
        """Each mode by name. What is left to chance depends on the seed and that name alone."""
        modes: dict[str, Callable[[], Link]] = {}

        def add(
            mode: str, make: Callable[[Link, str], None], forms: list[Form], lto: str = "", target: str = SIMULATED
        ) -> None:
            def build() -> Link:
                chooser = random.Random(f"{mode} {self.seed}")
                # Where there is a choice of forms, not all files have the same.
                chosen = chooser.sample(forms * FILES, FILES)
                while len(forms) > 1 and len(set(chosen)) == 1:
                    chosen = chooser.sample(forms * FILES, FILES)
                link = Link(mode, target, chosen, mode + (".so" if make == self.host_link else ".co"), chooser)
                link.level = chooser.choice("01222233")
                make(link, lto or chooser.choice(["full", "unit", "split"]))
                return link

            modes[mode] = build

        chooser = random.Random(f"modes {self.seed}")
        for compiler in COMPILERS:
            add(f"full{compiler}", self.device_link, [BITCODE[compiler]], "full")
            add(f"unit{compiler}", self.device_link, [BITCODE[compiler]], "unit")
            add(f"split{compiler}", self.device_link, [BITCODE[compiler]], "split")
            add(f"machine{compiler}", self.device_link, [MACHINE[compiler]])
            add(f"host{compiler}", self.host_link, [chooser.choice([BITCODE, BITCODE, MACHINE])[compiler]])
        add("machines", self.device_link, [*MACHINE.values()])
        add("mixed", self.device_link, [*BITCODE.values(), *MACHINE.values()])
        merged = [[MACHINE[22]], [MACHINE[23]], [MACHINE[23]], [*MACHINE.values()], [BITCODE[22]], [BITCODE[23]]]
        add("relocatable", self.relocatable_link, chooser.choice(merged))

        first, second = self.other_compiler, 22 + 23 - self.other_compiler
        add("other-bitcode", self.device_link, [BITCODE[first]], target=self.other_target)
        add("other-machine", self.device_link, [MACHINE[second]], target=self.other_target)
        add("other-mixed", self.device_link, [BITCODE[first], MACHINE[second]], target=self.other_target)
        return modes

    def link_with_lld(self, original: Link) -> Link:
        """lld's link of the same device code, in the same order."""
        link = Link(original.mode, original.target, original.forms, f"{original.mode}.lld.co", original.random)
        self.compile(link, "device", DEVICE_ONLY)
        lld = ["ld.lld", f"-plugin-opt=mcpu={link.target.split()[0]}", f"--lto-O{original.level}"]
        lld.append(f"--lto-CGO{original.level}")
        objects = [link.objects[file] for file in original.order]
        if original.merged:
            first = original.order.index(original.merged[0])
            self.step(link, [*lld, "-r", *objects[first : first + 2], "-o", f"{link.mode}.lld.o"])
            objects[first : first + 2] = [f"{link.mode}.lld.o"]
        self.step(link, [*lld, "-shared", "--gc-sections", *objects, "-o", link.output])
        return link
