"""Read a code object as a loader does, through its program headers and dynamic symbols, and check its kernels.

usage: code_object.py FILE KERNEL...
"""

import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

PT_LOAD, PT_NOTE, PF_X = 1, 4, 1


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    file_size: int
    memory_size: int


def addresses(path: str, *options: str) -> dict[str, int]:
    lines = subprocess.check_output(["llvm-nm", "--defined-only", *options, path], text=True).splitlines()
    return {name: int(address, 16) for address, _, name in map(str.split, lines)}


class CodeObject:
    def __init__(self, path: str) -> None:
        self.data = Path(path).read_bytes()
        table, count = struct.unpack_from("<Q16xH", self.data, 32)
        self.segments = [Segment(*struct.unpack_from("<IIQQ8xQQ", self.data, table + 56 * i)) for i in range(count)]
        self.exports, self.symbols = addresses(path, "-D"), addresses(path)

    def segment_at(self, address: int) -> Segment:
        return next(s for s in self.segments if s.type == PT_LOAD and 0 <= address - s.address < s.memory_size)

    def read(self, layout: str, address: int) -> int:
        segment = self.segment_at(address)
        return struct.unpack_from(layout, self.data, address - segment.address + segment.offset)[0]

    def check_kernel(self, name: str) -> None:
        descriptor = self.exports[f"{name}.kd"]
        entry = descriptor + self.read("<q", descriptor + 16)
        assert descriptor % 64 == 0 and entry % 256 == 0, f"{name}: descriptor or entry misaligned"
        assert entry == self.symbols[name], f"{name}: descriptor does not lead to its code"
        assert self.segment_at(entry).flags & PF_X, f"{name}: code is not executable"
        notes = b"".join(self.data[s.offset : s.offset + s.file_size] for s in self.segments if s.type == PT_NOTE)
        assert f"{name}.kd".encode() in notes, f"{name}: no metadata in a note segment"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for kernel in sys.argv[2:]:
        CodeObject(sys.argv[1]).check_kernel(kernel)
