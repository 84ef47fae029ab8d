"""The tables of a linked x86-64 or AMDGPU ELF file. A general library is too slow for a million symbols."""

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

SHT_SYMTAB, SHT_RELA, SHT_DYNAMIC, SHT_NOBITS, SHT_DYNSYM, SHT_SYMTAB_SHNDX, SHT_RELR = 2, 4, 6, 8, 11, 18, 19
SHT_GNU_VERDEF, SHT_GNU_VERNEED, SHT_GNU_VERSYM = 0x6FFFFFFD, 0x6FFFFFFE, 0x6FFFFFFF
SHF_ALLOC, SHF_TLS = 2, 0x400
SHN_UNDEF, SHN_ABS, SHN_COMMON, SHN_XINDEX = 0, 0xFFF1, 0xFFF2, 0xFFFF
STT_OBJECT, STT_FUNC, STT_GNU_IFUNC = 1, 2, 10
R_X86_64_RELATIVE = 8


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    load_address: int
    file_size: int
    memory_size: int
    alignment: int


class Symbol(NamedTuple):
    name: str
    binding: int
    type: int
    visibility: int
    section: str
    value: int
    size: int


class Relocation(NamedTuple):
    place: int
    type: int
    symbol: int
    addend: int


class Elf:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.type, self.machine, self.entry, segments, sections, self.flags = self.read("<HH4xQQQI", 16)
        segment_count, section_count, names = self.read("<H2xHH", 56)
        self.segments = [Segment(*self.read("<IIQQQQQQ", segments + 56 * i)) for i in range(segment_count)]
        self.sections: list[Section] = []
        if sections:
            *_, extended_count, extended_names = self.read("<IIQQQQI", sections)
            headers = [self.read("<IIQQQQI", sections + 64 * i) for i in range(section_count or extended_count)]
            strings = headers[extended_names if names == SHN_XINDEX else names][4]
            self.sections = [Section(self.string(strings + name), *rest) for name, *rest in headers]

    def read(self, layout: str, offset: int) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, offset)

    def string(self, offset: int) -> str:
        return self.data[offset : self.data.find(b"\0", offset)].decode("latin-1")

    def contents(self, section: Section) -> bytes:
        return b"" if section.type == SHT_NOBITS else self.data[section.offset : section.offset + section.size]

    def bytes_at(self, address: int, size: int) -> bytes:
        for segment in self.segments:
            if segment.type == 1 and 0 <= (start := address - segment.address) < segment.file_size:
                return self.data[segment.offset + start : segment.offset + min(start + size, segment.file_size)]
        return b""

    def rows(self, kind: int, layout: str) -> Iterator[tuple[Any, ...]]:
        for section in self.sections:
            if section.type == kind and (section.flags & SHF_ALLOC or kind != SHT_RELA):
                yield from struct.iter_unpack(layout, self.contents(section))

    def strings_of(self, kind: int) -> int:
        return next((self.sections[section.link].offset for section in self.sections if section.type == kind), 0)

    def symbols(self, kind: int) -> list[Symbol]:
        strings, extended = self.strings_of(kind), list(self.rows(SHT_SYMTAB_SHNDX, "<I"))
        special = {SHN_UNDEF: "undefined", SHN_ABS: "absolute", SHN_COMMON: "common"}
        symbols = []
        for number, (name, info, other, index, value, size) in enumerate(self.rows(kind, "<IBBHQQ")):
            section = special.get(index) or self.sections[extended[number][0] if index == SHN_XINDEX else index].name
            symbols.append(Symbol(self.string(strings + name), info >> 4, info & 15, other & 3, section, value, size))
        return symbols

    def chain(self, offset: int, layout: str) -> Iterator[tuple[Any, ...]]:
        """Records that end with the distance to the next one; each comes with its offset in front."""
        while True:
            *fields, distance = self.read(layout, offset)
            yield offset, *fields
            if not distance:
                return
            offset += distance

    def versions(self) -> dict[int, str]:
        """The defined and the needed versions, by index."""
        found = {}
        for section in self.sections:
            strings = self.sections[section.link].offset if section.type in (SHT_GNU_VERDEF, SHT_GNU_VERNEED) else 0
            if section.type == SHT_GNU_VERDEF:
                for at, index, first in self.chain(section.offset, "<4xH6xII"):
                    found[index] = self.string(strings + self.read("<I", at + first)[0])
            elif section.type == SHT_GNU_VERNEED:
                for at, file, first in self.chain(section.offset, "<4xIII"):
                    for _, flags, index, name in self.chain(at + first, "<4xHHII"):
                        weak = " weak" if flags & 2 else ""
                        found[index] = f"{self.string(strings + name)} of {self.string(strings + file)}{weak}"
        return found

    def dynamic_relocations(self) -> list[Relocation]:
        rows = self.rows(SHT_RELA, "<QIIq")
        relocations, base = [Relocation(*row) for row in rows], 0
        for (word,) in self.rows(SHT_RELR, "<Q"):
            places = [base + 8 * bit for bit in range(63) if word >> bit + 1 & 1] if word & 1 else [word]
            base = base + 8 * 63 if word & 1 else word + 8
            for place in places:
                addend = int.from_bytes(self.bytes_at(place, 8), "little", signed=True)
                relocations.append(Relocation(place, R_X86_64_RELATIVE, 0, addend))
        return relocations
