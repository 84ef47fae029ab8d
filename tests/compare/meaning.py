"""Compare two links of the same inputs by what they mean, whatever their addresses.

usage: meaning.py EXPECTED ACTUAL

Compared: the header, dynamic tags, dynamic symbols with their versions, global symbols, the rights of each section,
what each dynamic relocation leads to, and what each relocated field of a function or variable leads to.
Prints the differences, and exits with 1 if there are any.
"""

import bisect
import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import elf
from elf import Elf, Symbol

SHOWN = 12
ET_REL, EM_X86_64 = 1, 62
PT_LOAD, PT_TLS, PT_GNU_STACK, PT_GNU_RELRO = 1, 7, 0x6474E551, 0x6474E552
STRING_TAGS = {1: "NEEDED", 14: "SONAME", 15: "RPATH", 29: "RUNPATH", 0x7FFFFFFD: "AUXILIARY", 0x7FFFFFFF: "FILTER"}
VALUE_TAGS = {27: "INIT_ARRAYSZ", 28: "FINI_ARRAYSZ", 30: "FLAGS", 33: "PREINIT_ARRAYSZ", 0x6FFFFFFB: "FLAGS_1"}
CODE_TAGS = {12: "INIT", 13: "FINI"}
OTHER_TAGS = {4: "HASH", 21: "DEBUG", 22: "TEXTREL", 36: "RELR", 0x6FFFFEF5: "GNU_HASH"}
ADDRESS_ADDENDS = {8, 37, 13}  # x86-64's RELATIVE and IRELATIVE, and AMDGPU's RELATIVE64
RELAXED_LOCAL_DYNAMIC = bytes.fromhex("66666664488b0425")
GOT, PLT = (".got", ".got.plt"), (".plt", ".plt.sec", ".plt.got")
# Tables that a linker may have or not, as long as what goes through them arrives.
OPTIONAL = (*GOT, *PLT, ".iplt", ".relro_padding", ".rela.dyn", ".rela.plt", ".tm_clone_table")


class Image:
    """A linked file, with names for its addresses."""

    def __init__(self, path: Path) -> None:
        self.file = file = Elf(path)
        self.symbols, self.dynamic_symbols = file.symbols(elf.SHT_SYMTAB), file.symbols(elf.SHT_DYNSYM)
        self.relocations = file.dynamic_relocations()
        self.relocation_at = {relocation.place: relocation for relocation in self.relocations}
        self.loaded = sorted((s for s in file.sections if is_mapped(s)), key=lambda section: section.address)
        self.section_starts = [section.address for section in self.loaded]
        kinds = (elf.STT_OBJECT, elf.STT_FUNC, elf.STT_GNU_IFUNC)
        sized = (s for s in self.symbols or self.dynamic_symbols if s.size and s.type in kinds)
        loaded = {section.name for section in self.loaded}
        self.sized = sorted((s for s in sized if s.section in loaded), key=lambda s: (s.value, s.size, s.name))
        self.labels = {s.value: s.name for s in sorted(self.symbols) if not s.size and s.section in loaded}
        self.symbol_starts = [symbol.value for symbol in self.sized]

    def section_at(self, address: int) -> str:
        index = bisect.bisect_right(self.section_starts, address) - 1
        inside = index >= 0 and address < self.loaded[index].address + self.loaded[index].size
        return self.loaded[index].name.replace(".iplt", ".plt") if inside else ""

    def place(self, address: int) -> str:
        index = bisect.bisect_right(self.symbol_starts, address) - 1
        if index >= 0 and (offset := address - self.sized[index].value) < self.sized[index].size:
            return f"{self.sized[index].name}+{offset}"
        return self.section_at(address)

    def target(self, address: int) -> str:
        """What a reference to this address reaches, seen through the GOT and the PLT."""
        place = self.place(address)
        if place in GOT:
            if relocation := self.relocation_at.get(address):
                return f"slot of {self.relocated(relocation)}"
            return f"slot of {self.place(int.from_bytes(self.file.bytes_at(address, 8), 'little'))}"
        if place in PLT and (jump := self.file.bytes_at(address, 16).find(b"\xff\x25")) >= 0:
            distance = int.from_bytes(self.file.bytes_at(address + jump + 2, 4), "little", signed=True)
            return f"jump through {self.target(address + jump + 6 + distance)}"
        return "" if place == ".rodata" else place

    def relocated(self, relocation: elf.Relocation) -> str:
        if relocation.type in ADDRESS_ADDENDS:
            return self.place(relocation.addend)
        return f"{self.dynamic_symbols[relocation.symbol].name}{relocation.addend:+}"

    def readings(self, symbol: Symbol, offset: int) -> set[str]:
        """All that the field at this offset of a function or variable may refer to."""
        address, in_code = symbol.value + offset, symbol.type != elf.STT_OBJECT
        data = self.file.bytes_at(address, 8)
        narrow = int.from_bytes(data[:4], "little", signed=True)
        # An immediate of up to 4 bytes may stand between a relative field and the end of its instruction.
        targets = {f"from {end}": address + end + narrow for end in ((4, 5, 6, 8) if in_code else (0,))}
        targets |= {"from start": symbol.value + narrow, "narrow": narrow, "wide": int.from_bytes(data, "little")}
        return {f"{how} {name}" for how, target in targets.items() for name in self.names_of(target) if name}

    def names_of(self, address: int) -> Iterator[str]:
        yield from (self.target(address), self.labels.get(address, ""))
        here, before = self.place(address), self.place(address - 1)
        # A pointer past the end of one thing is also a pointer to whatever the linker put next.
        if here != before and ("+" in before or not here):
            yield before and f"after {before}"
        # Merged pieces have no order, and may share their place with a symbol.
        if self.section_at(address) == ".rodata":
            yield f"constant {self.file.bytes_at(address, 1)!r}"
            first = int.from_bytes(self.file.bytes_at(address, 4), "little", signed=True)
            if "+" in (case := self.place(address + first)):
                yield f"table that starts with {case}"
            if self.section_at(address + first) == ".rodata":
                yield f"table that starts with constant {self.file.bytes_at(address + first, 1)!r}"
        if 0 <= address < self.section_starts[0]:
            yield f"before the sections, at {address}"


def is_mapped(section: elf.Section) -> bool:
    is_tls_template = section.flags & elf.SHF_TLS and section.type == elf.SHT_NOBITS
    return bool(section.flags & elf.SHF_ALLOC and section.size and not is_tls_template)


def describe(symbol: Symbol) -> str:
    # A label without a type may stand at the edge between two sections.
    section = symbol.section if symbol.type or symbol.section in ("undefined", "absolute") else "defined"
    section = section.replace(".iplt", ".plt")
    return f"binding {symbol.binding} type {symbol.type} visibility {symbol.visibility} size {symbol.size} {section}"


def dynamic_facts(image: Image) -> Iterator[str]:
    file, seen = image.file, Counter[int]()
    for tag, value in file.rows(elf.SHT_DYNAMIC, "<QQ"):
        seen[tag] += 1
        if tag in STRING_TAGS:
            yield f"{STRING_TAGS[tag]} {seen[tag]}: {file.string(file.strings_of(elf.SHT_DYNAMIC) + value)}"
        elif tag in VALUE_TAGS:
            yield f"{VALUE_TAGS[tag]} {value:#x}"
        elif tag in CODE_TAGS:
            yield f"{CODE_TAGS[tag]} {image.place(value)}"
        elif tag in OTHER_TAGS:
            yield OTHER_TAGS[tag]
    versions = file.versions()
    yield from (f"version {name}" for name in versions.values())
    indexes = itertools.chain(file.rows(elf.SHT_GNU_VERSYM, "<H"), itertools.repeat((1,)))
    for symbol, (index,) in list(zip(image.dynamic_symbols, indexes))[1:]:
        version = f"{'@' if index >> 15 else '@@'}{versions[index & 0x7FFF]}" if index & 0x7FFF > 1 else ""
        canonical = " canonical" if symbol.section == "undefined" and symbol.value else ""
        yield f"dynamic symbol {symbol.name}{version} {describe(symbol)}{canonical}"
    for relocation in image.relocations:
        yield f"relocation {relocation.type} at {image.place(relocation.place)} to {image.relocated(relocation)}"


def segment_facts(image: Image) -> Iterator[str]:
    segments = image.file.segments
    yield from (f"segment type {kind:#x}" for kind in {segment.type for segment in segments})
    for segment in segments:
        if segment.type in (PT_GNU_STACK, PT_TLS):
            yield f"segment type {segment.type:#x} rights {segment.flags} size {segment.memory_size}"
    mapping = [segment for segment in segments if segment.type in (PT_LOAD, PT_GNU_RELRO)]
    for section in image.loaded:
        if section.name not in OPTIONAL:
            around = [s for s in mapping if s.address <= section.address < s.address + s.memory_size]
            yield f"section {section.name} {[s.flags if s.type == PT_LOAD else 'RELRO' for s in around]}"


def facts(image: Image) -> Counter[str]:
    file = image.file
    header = f"type {file.type} machine {file.machine} flags {file.flags:#x} entry {image.place(file.entry)}"
    symbols = (f"symbol {s.name} {describe(s)}" for s in image.symbols if s.binding and s.section != "undefined")
    found = itertools.chain([header], symbols, dynamic_facts(image), segment_facts(image))
    # Once every call of __tls_get_addr is relaxed away, lld still imports it from the loader.
    is_called = any(image.dynamic_symbols[it.symbol].name == "__tls_get_addr" for it in image.relocations if it.symbol)
    return Counter(fact for fact in found if is_called or not ("__tls_get_addr" in fact or "ld-linux" in fact))


def first_mismatch(expected: Image, actual: Image, theirs: Symbol, ours: Symbol) -> int | None:
    """The first offset at which the two differ other than in a field that leads to the same thing."""
    left, right = expected.file.bytes_at(theirs.value, theirs.size), actual.file.bytes_at(ours.value, ours.size)
    if RELAXED_LOCAL_DYNAMIC in left:
        return None  # the linker chooses the base that offsets in this function are counted from
    settled = 0
    for offset in () if left == right else (i for i, (a, b) in enumerate(zip(left, right)) if a != b):
        if offset >= settled:
            for start in (*range(offset, max(offset - 4, settled - 1), -1), *range(offset + 1, offset + 4)):
                wanted = expected.readings(theirs, start)
                if start > offset:  # the opcode differs: an address as an immediate may be a load from the GOT
                    wanted = {it.replace("narrow", "from 4 slot of") for it in wanted if it.startswith("narrow")}
                if wanted & actual.readings(ours, start):
                    settled = start + 4
                    break
            else:
                return offset
    return None


def content_differences(expected: Image, actual: Image) -> Iterator[str]:
    if expected.file.type == ET_REL or expected.file.machine != EM_X86_64:
        return
    counts, ours = Counter(symbol.name for symbol in expected.sized), {symbol.name: symbol for symbol in actual.sized}
    for symbol in expected.sized:
        if counts[symbol.name] == 1 and symbol.name in ours:
            if (offset := first_mismatch(expected, actual, symbol, ours[symbol.name])) is not None:
                yield f"! {symbol.name}+{offset:#x} leads elsewhere"


def main(expected_path: str, actual_path: str) -> int:
    expected, actual = Image(Path(expected_path)), Image(Path(actual_path))
    wanted, found = facts(expected), facts(actual)
    groups = [
        [f"- {fact}" for fact in sorted(wanted - found)],
        [f"+ {fact}" for fact in sorted(found - wanted)],
        list(content_differences(expected, actual)),
    ]
    for lines in filter(None, groups):
        print(*lines[:SHOWN], *[f"  and {len(lines) - SHOWN} more"] * (len(lines) > SHOWN), sep="\n")
    return int(any(groups))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
