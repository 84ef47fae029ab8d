"""Check kernel descriptors against llvm-objdump's disassembly of the code that each kernel reaches.

Every need found here is a lower bound. In a generated program each address that code takes is one that it may call,
so a kernel reaches whatever it names, directly or through tables.
"""

import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from generator import Kernel, Program
from gpu import DEFAULT_STACK, stack_limit

SYMBOL = re.compile(r"^([0-9a-f]{16}) .{6}([FO]) \S+\t([0-9a-f]{16}) (?:\.\w+ )?(\S+)$", re.MULTILINE)
RELOCATION = re.compile(r"^([0-9a-f]{16}) R_AMDGPU_\w+ +(\S+?)(?:\+0x([0-9a-f]+))?$", re.MULTILINE)
INSTRUCTION = re.compile(r"^\t(\w+)(.*?)// ([0-9A-F]{12}):", re.MULTILINE)
CONTENTS = re.compile(r"^ ([0-9a-f]{4,}) ([0-9a-f ]{35})  ", re.MULTILINE)
NOTE_FIELD = re.compile(r"^ {1,4}\.(\w+): +(\S+)$", re.MULTILINE)
REGISTER = re.compile(r"\b([vas])(?:(\d+)|\[\d+:(\d+)\])")
CONSTRUCTOR = re.compile(r"C[12]Ev$")
LARGEST_DYNAMIC_STACK = 16384  # on HIP 6.3
BYTES = {"dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16, "b32": 4, "b64": 8, "b96": 12, "b128": 16}


@dataclass
class Symbol:
    name: str
    start: int
    size: int
    is_function: bool
    refers_to: set[int] = field(default_factory=set)
    registers: dict[str, int] = field(default_factory=lambda: dict.fromkeys("vas", 0))
    frame: int = 0  # how far it moves the stack pointer
    extent: int = 0  # the end of its furthest access by the stack pointer
    has_tail_call: bool = False


def signed(text: str) -> int:
    return (int(text, 0) + 2**31) % 2**32 - 2**31


def read_code(function: Symbol, instructions: list[tuple[str, str, str]], stack_scale: int) -> None:
    program_counters: dict[str, int] = {}  # by the register that has the low half
    advance = 0
    for opcode, text, address in instructions:
        operands = text.replace(",", " ").split()
        for kind, single, last in REGISTER.findall(text):
            function.registers[kind] = max(function.registers[kind], int(single or last) + 1)
        is_constant = bool(operands) and bool(re.fullmatch(r"-?\d\w*", operands[-1]))

        if opcode == "s_getpc_b64":
            low = "vcc_lo" if operands[0] == "vcc" else "s" + operands[0][2:].partition(":")[0]
            program_counters[low] = int(address, 16) + 4
        elif opcode in ("s_add_u32", "s_add_co_u32") and operands[1] in program_counters and is_constant:
            function.refers_to.add(program_counters.pop(operands[1]) + signed(operands[2]))
        elif opcode == "s_setpc_b64" and operands[0] != "s[30:31]":
            function.has_tail_call = True
        elif opcode.startswith(("s_add", "s_mov")) and operands[0] == "s32":
            adds_to_itself = opcode.startswith("s_addk") or operands[1] == "s32"
            amount = signed(operands[-1]) if is_constant else 0
            if "k_" in opcode:
                amount = (amount + 2**15) % 2**16 - 2**15
            advance = max(0, (advance if adds_to_itself else 0) + amount // stack_scale)
            function.frame = max(function.frame, advance)
        elif opcode.startswith(("scratch_", "buffer_")) and "s32" in operands:
            offset = re.search(r"offset:(-?\d+)", text)
            end = (int(offset[1]) if offset else 0) + BYTES.get(opcode.rpartition("_")[2], 1)
            function.extent = max(function.extent, advance + end)


class Descriptor:
    """What a kernel is given. LLVM's own reader fails on a descriptor that padding follows."""

    def __init__(self, data: bytes, processor: str) -> None:
        self.lds, self.scratch, rsrc3, rsrc1, rsrc2, properties = struct.unpack("<II36xIIIH6x", data)
        self.has_scratch = bool(rsrc2 & 1)
        self.has_dynamic_stack = bool(properties >> 11 & 1)
        is_wave32 = bool(properties >> 10 & 1)
        shares_one_file = processor in ("gfx90a", "gfx942", "gfx950")
        total = ((rsrc1 & 63) + 1) * (8 if is_wave32 or shares_one_file else 4)
        self.vgprs = self.agprs = total
        if shares_one_file:
            self.vgprs = min(total, ((rsrc3 & 63) + 1) * 4)
            self.agprs = total - self.vgprs
        # From gfx10 on, every wave has all SGPRs. Before, VCC takes the last two of those that it has.
        self.sgprs = ((rsrc1 >> 6 & 15) + 1) * 8 - 2 if is_before_gfx10(processor) else 106


def is_before_gfx10(processor: str) -> bool:
    return len(processor) == len("gfx900")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class CodeObject:
    def __init__(self, path: Path, target: str) -> None:
        text = output_of("llvm-objdump", "--syms", "--dynamic-reloc", "--disassemble", "--full-contents", path)
        self.rows = {}
        for section in text.split("Contents of section ")[1:]:
            if section.startswith(".rodata"):
                self.rows = {int(place, 16): bytes.fromhex(row) for place, row in CONTENTS.findall(section)}
        notes = output_of("llvm-readelf", "--notes", path)
        entries = [dict(NOTE_FIELD.findall(entry)) for entry in re.split(r"^  -", notes, flags=re.MULTILINE)]
        self.notes = {entry["name"]: entry for entry in entries if "name" in entry}
        self.symbols = [
            Symbol(name, int(start, 16), int(size, 16), kind == "F") for start, kind, size, name in SYMBOL.findall(text)
        ]
        self.by_name = {symbol.name: symbol for symbol in self.symbols}
        self.pointers = {}
        for place, name, addend in RELOCATION.findall(text):
            base = self.by_name[name].start if name in self.by_name else 0
            self.pointers[int(place, 16)] = base + int(addend or "0", 16)

        # Without flat scratch the stack pointer counts bytes for the whole wave.
        self.processor = target.split()[0]
        wave_size = 64 if "wavefrontsize64" in target or is_before_gfx10(self.processor) else 32
        has_flat_scratch = self.processor.startswith(("gfx94", "gfx95", "gfx11", "gfx12"))
        instructions = {int(found[2], 16): found for found in INSTRUCTION.findall(text)}
        for symbol in self.symbols:
            places = range(symbol.start, symbol.start + symbol.size, 4)
            if symbol.is_function:
                code = [instructions[place] for place in places if place in instructions]
                read_code(symbol, code, 1 if has_flat_scratch else wave_size)
            else:
                symbol.refers_to = {self.pointers[place] for place in places if place in self.pointers}

    def descriptor(self, kernel: str) -> Descriptor:
        start = self.by_name[f"{kernel}.kd"].start
        return Descriptor(b"".join(self.rows[place] for place in range(start, start + 64, 16)), self.processor)

    def callees(self, symbol: Symbol) -> list[Symbol]:
        found = []
        for address in sorted(symbol.refers_to):
            holders = [other for other in self.symbols if other.start <= address < other.start + other.size]
            if not holders and address in self.pointers:  # an entry of the GOT
                address = self.pointers[address]
                holders = [other for other in self.symbols if other.start <= address < other.start + other.size]
            found += holders[:1]
        return found


class Reach:
    """What one kernel needs, over all that it reaches."""

    def __init__(self, code_object: CodeObject, kernel: Symbol) -> None:
        self.code_object = code_object
        self.registers = dict.fromkeys("vas", 0)
        self.is_recursive = False
        self.stack = self.visit(kernel, [])

    def visit(self, symbol: Symbol, callers: list[Symbol]) -> int:
        if any(caller is symbol for caller in callers):
            self.is_recursive = True
            return 0
        for kind, count in symbol.registers.items():
            self.registers[kind] = max(self.registers[kind], count)
        below = max([self.visit(callee, [*callers, symbol]) for callee in self.code_object.callees(symbol)], default=0)
        # A function gives up its frame before a tail call, and a constructor before its vtable is used.
        if symbol.has_tail_call or CONSTRUCTOR.search(symbol.name):
            return max(symbol.extent, symbol.frame, below)
        return max(symbol.extent, symbol.frame + below)


def shortfall(code_object: CodeObject, program: Program, kernel: Kernel) -> str | None:
    """What the kernel needs and its descriptor lacks."""
    if f"{kernel.symbol}.kd" not in code_object.by_name or kernel.symbol not in code_object.notes:
        return "it has no descriptor, or no entry in the note"
    descriptor = code_object.descriptor(kernel.symbol)
    reach = Reach(code_object, code_object.by_name[kernel.symbol])

    stack = descriptor.scratch
    needed_stack = reach.stack
    if descriptor.has_dynamic_stack:
        stack = min(max(stack, stack_limit(program)), LARGEST_DYNAMIC_STACK)
    elif reach.is_recursive or kernel.calls_back:
        needed_stack = max(needed_stack, DEFAULT_STACK)

    figures = [
        ("VGPRs", reach.registers["v"], descriptor.vgprs),
        ("AGPRs", reach.registers["a"], descriptor.agprs),
        ("SGPRs", reach.registers["s"], descriptor.sgprs),
        ("bytes of scratch", needed_stack, stack if descriptor.has_scratch else 0),
        ("bytes of LDS", kernel.static_lds, descriptor.lds),
    ]
    lacks = [f"needs {needed} {what} and has {given}" for what, needed, given in figures if needed > given]

    # HIP goes by the note, and other runtimes by the descriptor.
    note = code_object.notes[kernel.symbol]
    for key, given in (
        ("group_segment_fixed_size", descriptor.lds),
        ("private_segment_fixed_size", descriptor.scratch),
    ):
        if int(note[key]) != given:
            lacks.append(f"{key} is {note[key]} in the note and {given} in the descriptor")
    if int(note["vgpr_count"]) < reach.registers["v"]:
        lacks.append(f"needs {reach.registers['v']} VGPRs and the note says {note['vgpr_count']}")
    return "; ".join(lacks) or None
