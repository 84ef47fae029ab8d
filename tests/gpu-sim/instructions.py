"""Turn the bytes of a gfx11 instruction into a Python function that runs it on a wave.

The decoder is tinygrad's and the semantics are AMD's pseudocode, both from the tinygrad wheel. This file binds the
pseudocode's variables to registers and addresses. Each step is cached, since decoding is slower than running.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from pseudocode import FUNCTIONS, indented, translate, view
from tinygrad.renderer.amd import decode_inst
from tinygrad.runtime.autogen.amd.rdna3.str_pcode import PCODE

VCC, NULL, M0, EXEC, SCC, LITERAL, FIRST_VGPR, LANES = 106, 124, 125, 126, 253, 255, 256, 32
SHARED_BASE, PRIVATE_BASE = 1 << 48, 2 << 48  # the apertures that fake_kfd.c reports
CONSTANTS: dict[int, Any] = {128 + n: n for n in range(65)} | {192 + n: -n for n in range(1, 17)}
CONSTANTS |= {NULL: 0, 235: SHARED_BASE, 237: PRIVATE_BASE}
CONSTANTS |= dict(enumerate([0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0], 240))
HINTS = ("S_WAITCNT", "S_DELAY_ALU", "S_NOP", "S_CLAUSE", "S_SET_INST_PREFETCH", "S_SENDMSG")
CACHE_FLUSHES = (0xE0AC0000, 0xE0B00000)  # buffer_gl0_inv and buffer_gl1_inv, which the decoder lacks
CONTROL = ("S_ENDPGM", "S_BARRIER", "S_TRAP")  # left to the wave
ONCE_PER_WAVE = ("S_", "V_READLANE", "V_READFIRSTLANE", "V_WRITELANE")
MODIFIERS = ("neg", "abs", "omod", "clmp", "src0_neg", "src0_abs", "src1_neg", "src1_abs", "fi")
OPSEL_FIELDS = ("src0", "src1", "src2", "vdst")
DPP, ROW, ROW_SHIFT_RIGHT = 250, 16, 0x110

SEMANTICS = {opcode.name: text for opcode, text in PCODE.items()}
# AMD's text for these has loops, or runs backwards over bits.
SEMANTICS["V_MBCNT_LO_U32_B32"] = "D0.u32 = S1.u32 + popcount(S0.u32 & ((1 << laneId) - 1))"
SEMANTICS["V_MBCNT_HI_U32_B32"] = "D0.u32 = S1.u32"
SEMANTICS["S_BCNT1_I32_B32"] = "D0.u32 = popcount(S0.u32); SCC = D0.u32 != 0"
SEMANTICS["S_BCNT1_I32_B64"] = "D0.u32 = popcount(S0.u64); SCC = D0.u32 != 0"
SEMANTICS["S_CTZ_I32_B32"] = "D0.i32 = s_ff1_i32_b32(S0.u32)"
SEMANTICS["S_CTZ_I32_B64"] = "D0.i32 = s_ff1_i32_b64(S0.u64)"
SEMANTICS |= dict.fromkeys(["S_BREV_B32", "V_BFREV_B32_E32", "V_BFREV_B32_E64"], "D0.u32 = reversed32(S0.u32)")
SEMANTICS["V_PERM_B32"] = SEMANTICS["V_PERM_B32"].partition("endif);")[2]

# Where the pseudocode's other variables come from. `s` holds the scalar registers.
STATE = {
    "SCC": f"s[{SCC}]",
    "M0": f"s[{M0}]",
    "VCC": f"s[{VCC}]",
    "VCCZ": f"s[{VCC}] == 0",
    "EXEC": f"s[{EXEC}]",
    "EXEC_LO": f"s[{EXEC}]",
    "EXECZ": f"s[{EXEC}] == 0",
    "PC": "wave.pc",
    "VGPR": "wave.vgprs",
    "WAVE32": "1",
    "WAVE64": "0",
    "D1": "0",
}


class Operand(NamedTuple):
    register: int
    bits: int
    high_half: bool = False


class Binding(NamedTuple):
    """How a variable gets its value: from "vector" or "scalar" registers, a "shifted" row, or as a "constant"."""

    variable: str
    kind: str
    words: int
    high_half: bool = False


class Instruction(NamedTuple):
    name: str
    size: int
    run: Callable[[Any], None] | None = None
    vgprs: int = 0  # one more than the highest that it names


@functools.cache
def active_lanes(mask: int) -> list[int]:
    return [lane for lane in range(LANES) if mask >> lane & 1]


def shifted_rows(wave: Any, vgpr: int, distance: int, otherwise: int | None) -> list[int | None]:
    """What each lane reads under DPP's row_shr. A lane with None is left out."""
    active = active_lanes(wave.sgprs[EXEC])
    has_source = [lane % ROW >= distance and lane - distance in active for lane in range(LANES)]
    return [wave.vgprs[lane - distance][vgpr] if has_source[lane] else otherwise for lane in range(LANES)]


def register(binding: Binding, word: int) -> str:
    return f"{'v' if binding.kind == 'vector' else 's'}[at_{binding.variable} + {word}]"


def load(binding: Binding) -> str:
    if binding.kind == "constant":
        return f"{binding.variable} = at_{binding.variable}"
    if binding.kind == "shifted":
        return f"shifted = shifted_rows(wave, *at_{binding.variable})"
    if binding.high_half:
        return f"{binding.variable} = {register(binding, 0)} >> 16"
    words = [f"{register(binding, word)} << {32 * word}" for word in range(1, binding.words)]
    return f"{binding.variable} = {' | '.join([register(binding, 0), *words])}"


def store(binding: Binding, value: str) -> list[str]:
    if binding.kind == "constant":  # the null register
        return []
    if binding.high_half:
        return [f"{register(binding, 0)} = {register(binding, 0)} & 0xFFFF | ({value} & 0xFFFF) << 16"]
    return [f"{register(binding, word)} = {value} >> {32 * word} & 0xFFFFFFFF" for word in range(binding.words)]


def address(name: str) -> str:
    if name.startswith("S_"):
        return "sbase + soffset + offset & ~3"
    if name.startswith("DS_"):
        return f"{SHARED_BASE} + view(addr, 'i', 32)"
    if name.startswith("SCRATCH_"):
        return f"{PRIVATE_BASE} + (saddr + addr + offset) % 2**32"
    return "saddr + addr + offset"


@functools.cache
def mask_variable(text: str) -> str | None:
    """The variable that gets one bit from each lane, as from a comparison or a carry."""
    for variable in ("VCC", "D0", "EXEC"):
        if f"{variable}.u64[laneId] =" in text:
            return variable
    return "D1" if "D1." in text else None


@functools.cache
def compile_operation(name: str, bindings: tuple[Binding, ...], result: str | None) -> Callable[..., None]:
    """A function of each binding's register number or constant, and then of the wave."""
    text = SEMANTICS[name]
    bound = {binding.variable: binding for binding in bindings}
    unbound = set(re.findall(r"\w+", text)) - set(bound)
    mask = mask_variable(text)

    before = ["s = wave.sgprs", "mask = 0"]
    before += [f"{variable} = {source}" for variable, source in STATE.items() if variable in unbound]
    before += [load(binding) for binding in bindings if binding.kind != "vector"]
    each = ["v = wave.vgprs[laneId]"]
    each += [load(binding) for binding in bindings if binding.kind == "vector"]
    if "S0" in bound and bound["S0"].kind == "shifted":
        each += ["S0 = shifted[laneId]", "if S0 is None: continue"]
    if "MEM" in text:
        each += ["MEM = wave.memories[laneId]", f"ADDR = {address(name)}"]
    each += translate(text)
    if result:
        each += store(bound[result], result)

    after = []
    if mask:
        each.append("mask |= (D1 & 1) << laneId" if mask == "D1" else f"mask |= {mask} & 1 << laneId")
        after = store(bound["mask_register"], "mask")
    if name.startswith(ONCE_PER_WAVE):
        body = ["laneId = 0", *each]
        after += [f"s[{SCC}] = int(SCC)"] if "SCC" in unbound else []
        after += [f"s[{EXEC}] = EXEC & 0xFFFFFFFF"] if re.search(r"EXEC(\.\w+)? = ", text) else []
        after += ["wave.next_pc = PC % 2**64"] if "PC =" in text else []
    else:
        body = [f"for laneId in active_lanes(s[{EXEC}]):", *indented(each)]

    parameters = "".join(f"at_{binding.variable}, " for binding in bindings)
    scope: dict[str, Any] = FUNCTIONS | {"active_lanes": active_lanes, "shifted_rows": shifted_rows}
    exec("\n".join([f"def operation({parameters}wave):", *indented(before + body + after)]), scope)
    return scope["operation"]


def memory_variables(inst: Any, name: str, operands: dict[str, Operand]) -> dict[str, Operand | int]:
    variables: dict[str, Operand | int] = {}
    if name.startswith("S_"):
        variables["sbase"] = Operand(inst.sbase.offset, 64)
        variables["soffset"] = Operand(inst.soffset.offset, 32)
        variables["offset"] = view(inst.offset, "i", 21)
    elif name.startswith("DS_"):
        variables["addr"] = Operand(inst.addr.offset, 32)
        variables |= {"OFFSET": inst.offset1 << 8 | inst.offset0, "OFFSET0": inst.offset0, "OFFSET1": inst.offset1}
    elif name.startswith("SCRATCH_"):
        variables["saddr"] = Operand(inst.saddr.offset, 32)
        variables["addr"] = Operand(inst.addr.offset, 32) if inst.sve else 0
        variables["offset"] = view(inst.offset, "i", 13)
    else:
        variables["saddr"] = Operand(inst.saddr.offset, 64)
        variables["addr"] = operands["addr"]
        variables["offset"] = view(inst.offset, "i", 13)
    for operand, variable in (("data", "VDATA"), ("data", "DATA"), ("data0", "DATA"), ("data1", "DATA2")):
        if operand in operands and re.search(rf"\b{variable}\b", SEMANTICS[name]):
            variables[variable] = operands[operand]
    return variables


def bind_variable(inst: Any, variable: str, source: Operand | int) -> tuple[Binding, Any]:
    """The binding, and the argument that goes with it."""
    if isinstance(source, int):
        return Binding(variable, "constant", 0), source
    if source.register == LITERAL:
        return Binding(variable, "constant", 0), inst.literal >> 16 if source.high_half else inst.literal
    if source.register in CONSTANTS and not source.high_half:
        return Binding(variable, "constant", 0), view(CONSTANTS[source.register], "u", source.bits)
    if source.register == DPP and type(inst).__name__ in ("VOP1_DPP16", "VOP2_DPP16"):
        distance = inst.dpp - ROW_SHIFT_RIGHT
        if 0 < distance < ROW and inst.row_mask == inst.bank_mask == 15:
            return Binding(variable, "shifted", 1), (inst.vsrc0.offset - FIRST_VGPR, distance, 0 if inst.bc else None)
    words = -(-source.bits // 32)
    if source.register >= FIRST_VGPR:
        return Binding(variable, "vector", words, source.high_half), source.register - FIRST_VGPR
    if source.register <= EXEC + 1 or source.register == SCC:
        return Binding(variable, "scalar", words, source.high_half), source.register
    raise NotImplementedError(repr(inst))


def bind(inst: Any, name: str, operands: dict[str, Operand]) -> Callable[[Any], None]:
    """Tie the variables of one operation to this instruction's operands."""
    if name not in SEMANTICS:
        raise NotImplementedError(name)
    text = SEMANTICS[name]
    fields = ["sdst"] if name.startswith("S_CMPK") else ["ssrc0", "ssrc1", "src0", "src1", "vsrc1", "src2"]
    sources = [operands[field] for field in fields if field in operands]
    variables: dict[str, Operand | int] = {f"S{n}": source for n, source in enumerate(sources) if f"S{n}" in text}
    if "VCC" in text and len(sources) == 3:
        variables["VCC"] = Operand(sources[2].register, 32)
    if "SIMM16" in text:
        variables["SIMM16"] = inst.simm16
    if "SIMM32" in text:
        variables["SIMM32"] = inst.literal
    if "VGPR" in text:
        variables["SRC0"] = sources[0].register - FIRST_VGPR
        variables["VDST"] = variables["DST"] = operands["vdst"].register - FIRST_VGPR

    mask = mask_variable(text)
    target = operands.get("vdst") or operands.get("sdst") or operands.get("sdata")
    result = next((variable for variable in ("D0", "RETURN_DATA", "SDATA", "VDATA") if variable in text), None)
    if result:
        returns_nothing = "ATOMIC" in name and not inst.glc
        if target is None or mask == "D0" or returns_nothing:
            variables[result] = 0
            result = None
        else:
            variables[result] = target
    if mask:
        named = operands.get("vdst" if mask == "D0" else "sdst", Operand(VCC, 32))
        variables["mask_register"] = Operand(EXEC if mask == "EXEC" else named.register, 32)
    if "MEM" in text:
        variables |= memory_variables(inst, name, operands)

    bindings, arguments = zip(*(bind_variable(inst, variable, source) for variable, source in variables.items()))
    return functools.partial(compile_operation(name, bindings, result), *arguments)


def vgprs_named(operands: dict[str, Operand]) -> int:
    return max([0, *(operand.register - FIRST_VGPR + -(-operand.bits // 32) for operand in operands.values())])


def dual(inst: Any) -> Instruction:
    """Two operations issued together: each reads the registers as they were before both."""
    runs = []
    vgprs = 0
    for half in "xy":
        fields = {"vdst": f"vdst{half}", "src0": f"src{half}0", "vsrc1": f"vsrc{half}1"}
        operands = {role: Operand(getattr(inst, field).offset, 32) for role, field in fields.items()}
        runs.append(bind(inst, getattr(inst, f"op{half}").name.replace("DUAL_", "") + "_E32", operands))
        vgprs = max(vgprs, vgprs_named(operands))
    first_target = inst.vdstx.offset - FIRST_VGPR

    def run(wave: Any) -> None:
        lanes = [wave.vgprs[lane] for lane in active_lanes(wave.sgprs[EXEC])]
        held = [lane[first_target] for lane in lanes]
        for operation in runs:
            operation(wave)
            for n, lane in enumerate(lanes):
                lane[first_target], held[n] = held[n], lane[first_target]

    return Instruction(f"{inst.opx.name} :: {inst.opy.name}", inst.size(), run, vgprs)


def swizzle(inst: Any) -> Callable[[Any], None]:
    """ds_swizzle_b32 with masks on the lane's number."""
    pattern = inst.offset1 << 8 | inst.offset0
    if pattern >> 15:
        raise NotImplementedError(repr(inst))
    sources = [(lane & pattern | pattern >> 5 & 31) ^ pattern >> 10 for lane in range(LANES)]
    source_vgpr = inst.addr.offset - FIRST_VGPR
    target_vgpr = inst.vdst.offset - FIRST_VGPR

    def run(wave: Any) -> None:
        values = {lane: wave.vgprs[lane][source_vgpr] for lane in active_lanes(wave.sgprs[EXEC])}
        for lane in values:
            wave.vgprs[lane][target_vgpr] = values.get(sources[lane], 0)

    return run


def operands_of(inst: Any) -> dict[str, Operand]:
    encoding = type(inst).__name__[:4]
    opsel = getattr(inst, "opsel", 0)
    operands = {}
    # The decoder has no operands for this one.
    widths = {"vdst": 16, "src0": 16} if inst.op_name.startswith("V_MOV_B16") else inst.op_bits
    for field, bits in widths.items():
        number = getattr(getattr(inst, field, None), "offset", None)
        if number is None:
            continue
        # The short encodings choose a register's high half with the top bit of its number.
        if bits == 16 and encoding in ("VOP1", "VOP2", "VOPC") and number >= FIRST_VGPR + 128:
            operands[field] = Operand(number - 128, bits, high_half=True)
        elif field in OPSEL_FIELDS and opsel >> OPSEL_FIELDS.index(field) & 1:
            if bits != 16:
                raise NotImplementedError(repr(inst))
            operands[field] = Operand(number, bits, high_half=True)
        else:
            operands[field] = Operand(number, bits)
    return operands


def decode_anew(code: bytes) -> Instruction:
    if int.from_bytes(code[:4], "little") in CACHE_FLUSHES:
        return Instruction("BUFFER_GL_INV", 8)
    inst = decode_inst(code)
    if hasattr(inst, "opx"):
        return dual(inst)
    name = inst.op_name
    if name in CONTROL or name.startswith(HINTS):
        return Instruction(name, inst.size())
    if any(getattr(inst, modifier, 0) for modifier in MODIFIERS):
        raise NotImplementedError(repr(inst))
    operands = operands_of(inst)
    run = swizzle(inst) if name == "DS_SWIZZLE_B32" else bind(inst, name, operands)
    return Instruction(name, inst.size(), run, vgprs_named(operands))


DECODED: dict[bytes, Instruction] = {}


def decode(code: bytes) -> Instruction:
    """The instruction at the start of these 12 bytes."""
    known = DECODED.get(code[:4]) or DECODED.get(code[:8]) or DECODED.get(code)
    if not known:
        known = decode_anew(code)
        DECODED[code[: known.size]] = known
    return known
