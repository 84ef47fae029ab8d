"""Link generated inputs at one size and at ten times that, to see whether time or memory grows faster than they do."""

import os
import random
import struct
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path

import checks
import fatbin
import report
import suite
from measure import Contender, race

FACTOR, NOISE = 10, 1.2
NUMBER = "NNNNNNNN"
Check = Callable[[Path], object]


def assemble(lines: Iterable[str], output: Path) -> None:
    subprocess.run(["as", "--noexecstack", "-o", output], input="\n".join([*lines, ""]), text=True, check=True)


def clone(folder: Path, lines: Iterable[str], count: int) -> None:
    """Write objects that differ in the NUMBER within their names, which is quicker than assembling each."""
    assemble(lines, folder / "template")
    template = (folder / "template").read_bytes()
    for number in range(count):
        (folder / f"{number}.o").write_bytes(template.replace(NUMBER.encode(), b"%08d" % number))


def function(name: str, value: int) -> str:
    """An exported function with an unwind record and a pointer to it."""
    code = f".globl {name}; .type {name}, @function; {name}: .cfi_startproc; mov ${value}, %eax; ret; .cfi_endproc"
    return f"{code}; .pushsection .data; .quad {name}; .popsection"


def returns(name: str, value: int) -> Check:
    code = f"print([library.{name}()])"
    return lambda library: checks.expect(f"[{value}]", checks.output_of(*checks.with_library(library, code)))


def objects(folder: Path, count: int) -> Check:
    clone(folder, (function(f"f{NUMBER}_{index}", index) for index in range(10)), count)
    return returns(f"f{count - 1:08}_9", 9)


def symbols(folder: Path, count: int) -> Check:
    assemble((function(f"f{index}", index) for index in range(count)), folder / "0.o")
    return returns(f"f{count - 1}", count - 1)


def sections(folder: Path, count: int) -> Check:
    section = '.section .text.f{0},"axG",@progbits,f{0},comdat; '
    assemble((section.format(index) + function(f"f{index}", index) for index in range(count)), folder / "0.o")
    return returns(f"f{count - 1}", count - 1)


def rules(folder: Path, count: int) -> Check:
    """A script that names one section in ten."""
    lines = "".join(f"*(.text.f{index})\n" for index in range(0, count, 10))
    (folder / "script").write_text(f"SECTIONS {{ .ordered : {{ {lines} }} }} INSERT AFTER .text;")
    return sections(folder, count)


def globs(folder: Path, count: int) -> Check:
    """A version script with a glob for every ten symbols."""
    lines = "".join(f"f{index}?;\n" for index in range(count // 10))
    (folder / "script").write_text(f"{{ global: {lines} local: *; }};")
    return symbols(folder, count)


def mentions(folder: Path, count: int) -> Check:
    """An archive that is named as often as it has members."""
    clone(folder, [function(f"f{NUMBER}", 7)], count)
    members = [f"{number}.o" for number in range(1, count)]
    subprocess.run(["ar", "rc", "all.a", *members], cwd=folder, check=True)
    for member in members:
        (folder / member).unlink()
    (folder / "repeats").write_text("all.a\n" * count + "-u f00000001\n")
    return returns("f00000001", 7)


def kernels(folder: Path, count: int) -> Check:
    source = "".join(
        f"define protected amdgpu_kernel void @k{index}(ptr addrspace(1) %p) {{\n"
        f"  store i32 {index}, ptr addrspace(1) %p\n  ret void\n}}\n"
        for index in range(count)
    )
    command = "llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a --amdhsa-code-object-version=5 -O0 -function-sections"
    subprocess.run([*command.split(), "-filetype=obj", "-o", folder / "0.o"], input=source, text=True, check=True)
    return checks.code_object_loads


def device_function(name: str, callees: Iterable[str], body: str = "") -> str:
    """A function for gfx90a. A callee named `*` is a call through a pointer."""
    lines = [f".hidden {name}", f".globl {name}", ".p2align 2", f".type {name}, @function", f"{name}:", body]
    for callee in callees:
        if callee != "*":
            lines.append("s_getpc_b64 s[0:1]")
            lines.append(f"s_add_u32 s0, s0, {callee}@rel32@lo+4")
            lines.append(f"s_addc_u32 s1, s1, {callee}@rel32@hi+12")
        lines.append("s_swappc_b64 s[30:31], s[0:1]" if callee != "*" else "s_swappc_b64 s[30:31], s[4:5]")
    return "\n".join([*lines, "s_setpc_b64 s[30:31]", f".size {name}, .-{name}"])


def call_graph(folder: Path, count: int) -> Check:
    """Kernels that all call one tree of as many functions. Its leaves call through pointers, and share LDS variables.
    Each function has a section, which also holds a dead function."""
    declaration = "declare hidden void @f0()\n"
    source = "".join(
        f"define protected amdgpu_kernel void @k{index}() {{\n  call void @f0()\n  ret void\n}}\n"
        for index in range(count)
    )
    target = ["-mcpu=gfx90a", "--amdhsa-code-object-version=5", "-filetype=obj"]
    command = ["llc", "-mtriple=amdgcn-amd-amdhsa", "-O0", *target, "-o", str(folder / "0.o")]
    subprocess.run(command, input=declaration + source, text=True, check=True)

    lines = [f".globl lds{index}\n.amdgpu_lds lds{index}, 1, 1" for index in range(count)]
    for index in range(count):
        callees = [f"f{child}" for child in (2 * index + 1, 2 * index + 2) if child < count]
        lines.append(f'.section .text.{index}, "ax"')
        lines.append(device_function(f"f{index}", callees or ["*"], f"s_mov_b32 s2, lds{index}@abs32@lo"))
        lines.append(device_function(f"dead{index}", ["f0"]))
    lines.append(".data\n.globl table\ntable: .quad f1\n")
    command = ["llvm-mc", "-triple=amdgcn-amd-amdhsa", *target, "-o", str(folder / "1.o")]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)
    return checks.code_object_loads


def fat_objects(folder: Path, count: int, size: int) -> Check:
    """Objects that each hold a plain bundle, with one entry of `size` bytes that compresses a little."""
    target = b"hipv4-amdgcn-amd-amdhsa--gfx90a"
    header = fatbin.MAGIC + struct.pack("<4Q", 1, 4096, size, len(target)) + target
    block = random.Random(0).randbytes(1 << 15).hex().encode()
    (folder / "bundle").write_bytes(header.ljust(4096, b"\0") + block * (size // len(block)))
    bundle = f'.section .hip_fatbin,"a"; .p2align 12; 1: .incbin "{folder}/bundle"'
    wrapper = f'.section .hipFatBinSegment,"aw"; .globl w{NUMBER}; w{NUMBER}: .long 0x48495046, 1; .quad 1b, 0'
    clone(folder, [bundle, wrapper], count)
    code = f"print(ctypes.string_at((ctypes.c_size_t * 2).in_dll(library, 'w{count - 1:08}')[1], 4))"
    magic = "CCOB" if count > 1 else "__CL"
    return lambda library: checks.expect(magic, checks.output_of(*checks.with_library(library, code)))


# What grows: how to make it, its smaller size, and the options that it adds.
SERIES: dict[str, tuple[Callable[[Path, int], Check], int, list[str]]] = {
    "objects": (objects, 2_000, []),
    "symbols": (symbols, 50_000, []),
    "sections": (sections, 20_000, []),
    "rules": (rules, 20_000, ["-T", "script"]),
    "globs": (globs, 50_000, ["--version-script=script"]),
    "mentions of an archive": (mentions, 500, ["@repeats"]),
    "kernels": (kernels, 1_000, []),
    "callers and callees": (call_graph, 1_000, []),
    "bundles": (lambda folder, count: fat_objects(folder, count, 1 << 18), 200, ["--offload-compress"]),
    "payload MiB": (lambda folder, count: fat_objects(folder, 1, count << 20), 100, []),
}


def contender(name: str, count: int, scratch: Path) -> Contender:
    generate, _, options = SERIES[name]
    folder = scratch / str(count)
    folder.mkdir()
    check = generate(folder, count)
    (folder / "inputs").write_text("\n".join(sorted(path.name for path in folder.glob("*.o"))))
    command = [suite.OFFLD, "--no-fork", "-shared", "--gc-sections", "--eh-frame-hdr", "--build-id", *options]
    return Contender(name, [*command, "@inputs", "-o", "output"], folder, folder / "output", check)


def main() -> None:
    # The command line leaves out a series' unit.
    names = {name.split()[0]: name for name in SERIES}
    chosen, runs = suite.parse_arguments("scale", __doc__, names, runs=7)
    rows = []
    for name in (names[word] for word in chosen):
        _, count, _ = SERIES[name]
        with suite.scratch_for(name) as scratch:
            contenders = [contender(name, size, scratch) for size in (count, FACTOR * count)]
            os.sync()
            small, large = race(contenders, runs)
        assert small.peak_mib and large.peak_mib
        growths = [large.wall / small.wall, large.peak_mib / small.peak_mib]
        time, memory = (f"{growth:.1f}×" + " (bends)" * (growth > FACTOR * NOISE) for growth in growths)
        walls = f"{report.duration(small.wall)} → {report.duration(large.wall)}"
        peaks = f"{small.peak_mib:.0f} → {large.peak_mib:.0f}"
        rows.append([name, f"{count:,} → {FACTOR * count:,}", walls, time, peaks, memory])
    suite.publish_table("scale", report.table(["Series", "Input", "Wall", "Growth", "Peak MiB", "Growth"], rows))


if __name__ == "__main__":
    main()
