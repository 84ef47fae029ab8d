#!/usr/bin/env python3
"""Write the decoder's table: which registers each opcode names, and how many of them.

usage: probe_instructions.py [LLVM_MC] > ../src/code_object/decode/instructions.txt

The formats below are those of AMD's instruction set manuals. The rows are measured: every opcode of every format
is handed to llvm-mc with a different register in each field, and the text that comes back shows what each field
means. `src/code_object/decode/table.rs` describes the output.
"""

import itertools
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

# A family's table is the union over these processors.
FAMILIES = {
    "gfx8": ["gfx803", "gfx810"],
    "gfx9": ["gfx900", "gfx906", "gfx908"],
    "gfx90a": ["gfx90a"],
    "gfx94": ["gfx942", "gfx950"],
    "gfx10": ["gfx1011", "gfx1030"],
    "gfx11": ["gfx1100", "gfx1150"],
    "gfx12": ["gfx1200"],
}
GCN, RDNA = "gfx8 gfx9 gfx90a gfx94", "gfx10 gfx11 gfx12"
ALL = f"{GCN} {RDNA}"

# The instructions that the analysis tells apart. The first match counts.
ROLES = {
    "getpc": r"s_getpc_b64",
    "jump": r"s_setpc_b64",
    "call": r"s_swappc_b64",
    "nearcall": r"s_call_b64",
    "branch": r"s_branch",
    "fork": r"s_cbranch_(scc|vcc|exec|cdbg).*",
    "end": r"s_endpgm.*|s_code_end",
    "move": r"s_mov_b(32|64)",
    "movek": r"s_movk_i32",
    "add": r"s_add_(co_)?[iu]32",
    "addk": r"s_addk_(co_)?i32",
    "subtract": r"s_sub_(co_)?[iu]32",
    "load": r"s_load_(dwordx2|b64)",
    "writelane": r"v_writelane_b32",
    "readlane": r"v_readlane_b32",
    "saveexec": r"s_.*_saveexec_b(32|64)",
    "logic": r"s_(and|or|xor|andn2|and_not1)_b(32|64)",
    "indexed": r"v_movrel.*|v_swaprel.*|s_set_gpr_idx_on",
    "lds": r"ds_(?!b?permute|swizzle|nop|gws|ordered).*",
    "scratch": r"scratch_.*",
}


@dataclass(frozen=True)
class Format:
    """One way to encode instructions. `properties` goes into the table as it is."""

    name: str
    families: str
    mask: int
    match: int
    words: int
    opcode: tuple[int, int]
    fields: str
    properties: str = ""
    # Bits without which some opcodes are invalid, or show fewer operands.
    variants: tuple[int, ...] = (0,)
    # The row of every opcode, where the opcode alone does not decide the widths.
    row: str = ""


def bits(*positions: int) -> int:
    return sum(1 << position for position in positions)


def alu_formats() -> Iterator[Format]:
    yield Format("VOP1", ALL, 0xFE000000, 0x7E000000, 1, (9, 8), "w17:8 r0:9")
    yield Format("VOPC", ALL, 0xFE000000, 0x7C000000, 1, (17, 8), "r0:9 r9:8")
    yield Format("VOP2", ALL, 0x80000000, 0x00000000, 1, (25, 6), "w17:8 r0:9 r9:8")
    yield Format("SOP1", ALL, 0xFF800000, 0xBE800000, 1, (8, 8), "w16:7 r0:8")
    yield Format("SOPC", ALL, 0xFF800000, 0xBF000000, 1, (16, 7), "r0:8 r8:8")
    yield Format("SOPP", ALL, 0xFF800000, 0xBF800000, 1, (16, 7), "")
    yield Format("SOPK", ALL, 0xF0000000, 0xB0000000, 1, (23, 5), "w16:7")
    yield Format("SOP2", ALL, 0xC0000000, 0x80000000, 1, (23, 7), "w16:7 r0:8 r8:8")
    packed, variants = "w0:8/a15 r32:9/a59 r41:9/a60 r50:9/a15", (0, bits(14, 59, 60), bits(15, 59, 60))
    yield Format("VOP3P", "gfx9 gfx90a gfx94", 0xFF800000, 0xD3800000, 2, (16, 7), packed, variants=variants)
    yield Format("VOP3P", RDNA, 0xFF000000, 0xCC000000, 2, (16, 7), packed, variants=variants[:2])
    three = "w0:8 r32:9 r41:9 r50:9 w8:7"
    yield Format("VOP3", GCN, 0xFC000000, 0xD0000000, 2, (16, 10), three)
    yield Format("VOP3", RDNA, 0xFC000000, 0xD4000000, 2, (16, 10), three)
    dual = "w56:8 w49:7/x2 r0:9 r9:8 r32:9 r41:8"
    yield Format("VOPD", "gfx11 gfx12", 0xFC000000, 0xC8000000, 2, (17, 9), dual)


def flat_formats() -> Iterator[Format]:
    """A global access has a 64-bit vector address only when its scalar address is off, so that is a format."""
    yield Format("FLAT", "gfx8", 0xFC000000, 0xDC000000, 2, (18, 7), "w56:8 r40:8 r32:8", variants=(0, bits(16)))
    for families, segment, off, returns, stack in [
        ("gfx9 gfx90a", 14, 0x7F, 16, "offset=0:13"),
        ("gfx94", 14, 0x7F, 16, "offset=0:13 index=13:1"),
        ("gfx10", 14, 0x7D, 16, "offset=0:12"),
        ("gfx11", 16, 0x7C, 14, "offset=0:13 index=55:1"),
    ]:
        mask, fields = 0xFC000000 | 3 << segment, "w56:8/a55 r40:8/a55 r32:8"
        flat, scratch, memory = (0xDC000000 | kind << segment for kind in range(3))
        variants = tuple(map(sum, itertools.product((0, bits(returns)), (0, bits(55)))))
        either = (*variants, *(variant | off << 48 for variant in variants), bits(13), bits(13, 55))
        yield Format("FLAT", families, mask, flat, 2, (18, 7), fields, variants=either)
        yield Format("SCRATCH", families, mask, scratch, 2, (18, 7), f"{fields} r48:7", stack, either)
        yield Format("GLOBAL", families, mask | 0x7F << 48, memory | off << 48, 2, (18, 7), fields, "", variants)
        yield Format("GLOBAL", families, mask, memory, 2, (18, 7), f"{fields} r48:7", "", variants)
    fields, variants = "w32:8 r55:8 r64:8", (0, bits(52), bits(49))
    stack = "offset=72:24 index=49:1"
    yield Format("FLAT", "gfx12", 0xFF00007F, 0xEC00007C, 3, (14, 8), fields, "", variants)
    yield Format("SCRATCH", "gfx12", 0xFF000000, 0xED000000, 3, (14, 8), f"{fields} r0:7", stack, variants)
    yield Format("GLOBAL", "gfx12", 0xFF00007F, 0xEE00007C, 3, (14, 8), fields, "", variants)
    yield Format("GLOBAL", "gfx12", 0xFF000000, 0xEE000000, 3, (14, 8), f"{fields} r0:7", "", variants)


def buffer_formats() -> Iterator[Format]:
    for families, data, index, opcode, typed_opcode in [
        ("gfx8 gfx9", "w40:8/+55", 12, (18, 7), (15, 4)),
        ("gfx90a gfx94", "w40:8/a55", 12, (18, 7), (15, 4)),
        ("gfx10", "w40:8/+55", 12, (18, 8), (16, 3)),
        ("gfx11", "w40:8/+53", 54, (18, 8), (15, 4)),
    ]:
        fields, stack = f"{data} r32:8/+{index + 1} r56:8", f"offset=0:12 index={index}:2 unsigned"
        variants = (0, bits(index), bits(index, 16), *([bits(index, 55)] if "/a" in data else []))
        yield Format("MUBUF", families, 0xFC000000, 0xE0000000, 2, opcode, fields, stack, variants)
        yield Format(
            "MTBUF", families, 0xFC000000, 0xE8000000, 2, typed_opcode, fields, "", variants[:2] + variants[3:]
        )
    variants = (0, bits(62), bits(55, 62))
    yield Format("BUFFER", "gfx12", 0xFC000000, 0xC4000000, 3, (14, 8), "w32:8/+22 r64:8/+63 r0:7", "", variants)


def other_memory_formats() -> Iterator[Format]:
    scalar = "w6:7 r0:6/x2"
    yield Format("SMEM", GCN, 0xFC000000, 0xC0000000, 2, (18, 8), scalar, variants=(0, bits(17)))
    yield Format("SMEM", "gfx10 gfx11", 0xFC000000, 0xF4000000, 2, (18, 8), scalar)
    yield Format("SMEM", "gfx12", 0xFC000000, 0xF4000000, 2, (13, 6), scalar)
    shared = "w56:8/a25 r32:8/a25 r40:8/a25 r48:8/a25"
    yield Format("DS", GCN, 0xFC000000, 0xD8000000, 2, (17, 8), shared, variants=(0, bits(16), bits(25), bits(16, 25)))
    yield Format("DS", RDNA, 0xFC000000, 0xD8000000, 2, (18, 8), shared.replace("/a25", ""), variants=(0, bits(17)))
    # An image address that is longer than one register was written by earlier instructions, which count it.
    image = "w40:8 r32:8"
    yield Format("MIMG", "gfx8 gfx9", 0xFC000000, 0xF0000000, 2, (18, 0), image, row="u5 v1")
    yield Format("MIMG", "gfx90a", 0xFC010000, 0xF0000000, 2, (18, 0), image, row="u5 v1")
    for extra in range(4):
        yield Format("MIMG", "gfx10", 0xFC000006, 0xF0000000 | extra << 1, 2 + extra, (18, 0), image, row="u5 v1")
    for extra in range(2):
        yield Format("MIMG", "gfx11", 0xFC000001, 0xF0000000 | extra, 2 + extra, (18, 0), image, row="u5 v1")
    yield Format("IMAGE", "gfx12", 0xFC000000, 0xD0000000, 3, (14, 0), "w32:8 r64:8", row="u10 v1")
    yield Format("SAMPLE", "gfx12", 0xFC000000, 0xE4000000, 3, (14, 0), "w32:8 r64:8", row="u5 v1")


NOP, SEPARATOR = 0xBF800000, 0xB0007777
REGISTER = re.compile(r"\b([vas])(?:(\d+)(\.l)?\b|\[(\d+):(\d+)\])")


def register_of(index: int) -> int:
    """The register that a probe puts in the field with this index."""
    return 16 + 8 * index


def field_choices(index: int, field: str) -> list[int]:
    """A field may have to be zero, and one of nine bits may have to be a scalar or a vector register."""
    position, width = map(int, re.findall(r"\d+", field)[:2])
    value = register_of(index) // (2 if "/x2" in field else 1)
    return [0, value << position, *([(256 + value) << position] if width == 9 else [])]


def disassemble(llvm_mc: str, processor: str, words: int, probes: list[int]) -> list[list[str]]:
    """The instructions in each probe. A no-op follows it, unless it is taken for a literal."""

    def line(value: int, size: int) -> str:
        return "[" + " ".join(map(hex, value.to_bytes(size, "little"))) + "]\n"

    text = "".join(line(probe | NOP << 32 * words, 4 * words + 4) + line(SEPARATOR, 4) for probe in probes)
    command = [llvm_mc, "--disassemble", "-triple=amdgcn", f"-mcpu={processor}"]
    if processor.startswith(("gfx11", "gfx12")):
        command.append("-mattr=+real-true16")
    # Invalid probes are expected, and make the exit status 1.
    output = subprocess.run(command, input=text, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout
    groups = output.split("s_movk_i32 s0, 0x7777")[:-1]
    if len(groups) != len(probes):
        sys.exit(f"{llvm_mc} stopped at {probes[len(groups)]:#x} for {processor}")
    return [[line.strip() for line in group.splitlines() if line.strip()] for group in groups]


def describe(form: Format, decoded: list[list[str]]) -> str:
    """The row for one opcode, from all its valid probes."""
    operands = []
    for index, field in enumerate(form.fields.split()):
        starts = [register_of(index), *([register_of(index) + 1] if form.name == "VOPD" else [])]
        seen = [
            ("h" if half and form.words == 1 else bank, int(last) - int(first) + 1 if last else 1)
            for lines in decoded
            for bank, single, half, first, last in REGISTER.findall(lines[0])
            if int(single or first) in starts
        ]
        banks = {bank for bank, _ in seen}
        bank = "m" if {"a", "v"} <= banks and "/a" in field else next((bank for bank in "hvas" if bank in banks), "")
        operands.append(f"{bank}{max(width for _, width in seen)}" if seen else "-")
    mnemonic = decoded[0][0].split()[0]
    role = next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, mnemonic)), "")
    has_literal = len(decoded[0]) == 1
    return " ".join([*operands, *([role] if role else []), *(["literal"] if has_literal else [])])


def measure(llvm_mc: str, form: Format, family: str, earlier: list[Format]) -> dict[str, list[int]]:
    """The opcodes that have each row."""
    if form.row:
        return {form.row: [0]}
    choices = [field_choices(index, field) for index, field in enumerate(form.fields.split())]
    operands = sorted({sum(choice) | variant for choice in itertools.product(*choices) for variant in form.variants})
    position, width = form.opcode
    probes = [(opcode, form.match | opcode << position | rest) for opcode in range(1 << width) for rest in operands]
    probes = [probe for probe in probes if not any(probe[1] & other.mask == other.match for other in earlier)]
    decoded = defaultdict(list)
    for processor in FAMILIES[family]:
        for (opcode, _), lines in zip(probes, disassemble(llvm_mc, processor, form.words, [p for _, p in probes])):
            if lines and len(lines) <= 2:
                decoded[opcode].append(lines)
    rows = defaultdict(list)
    for opcode in sorted(decoded):
        rows[describe(form, decoded[opcode])].append(opcode)
    return rows


def ranges(numbers: list[int]) -> str:
    runs = [[number for _, number in run] for _, run in itertools.groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return " ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def main() -> None:
    llvm_mc = sys.argv[1] if len(sys.argv) > 1 else "llvm-mc"
    print("# Written by tools/probe_instructions.py. table.rs says how to read it.")
    formats = [*alu_formats(), *flat_formats(), *buffer_formats(), *other_memory_formats()]
    for index, form in enumerate(formats):
        families_of = defaultdict(list)
        for family in form.families.split():
            earlier = [other for other in formats[:index] if family in other.families.split()]
            rows = measure(llvm_mc, form, family, earlier)
            families_of["".join(f"  {row} = {ranges(opcodes)}\n" for row, opcodes in rows.items())].append(family)
        for text, families in families_of.items():
            layout = (
                f"mask={form.mask:x} match={form.match:x} words={form.words} opcode={form.opcode[0]}:{form.opcode[1]}"
            )
            print(" ".join(filter(None, [form.name, ",".join(families), layout, form.properties, form.fields])))
            print(text, end="", flush=True)


if __name__ == "__main__":
    main()
