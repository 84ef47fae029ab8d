"""Reads and writes offload bundles independently of offld, for the cases in tests/cases/bundles."""

import struct
import subprocess
import zlib
from pathlib import Path

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


def section(path: str, name: str) -> tuple[int, bytes]:
    """The address and the contents of a section."""
    elf = Path(path).read_bytes()
    (table,) = struct.unpack_from("<Q", elf, 40)
    count, names = struct.unpack_from("<HH", elf, 60)
    headers = [struct.unpack_from("<IIQQQQ", elf, table + 64 * index) for index in range(count)]
    header = next(h for h in headers if elf.startswith(name.encode() + b"\0", headers[names][4] + h[0]))
    return header[3], elf[header[4] : header[4] + header[5]]


def plain(payloads: dict[str, bytes]) -> bytes:
    """A bundle without any padding."""
    offset = 32 + sum(24 + len(name) for name in payloads)
    table = MAGIC + struct.pack("<Q", len(payloads))
    for name, payload in payloads.items():
        table += struct.pack("<QQQ", offset, len(payload), len(name)) + name.encode()
        offset += len(payload)
    return table + b"".join(payloads.values())


def with_zlib(bundle: bytes, version: int) -> bytes:
    """A compressed bundle of a kind that no current clang writes."""
    payload = zlib.compress(bundle)
    total = struct.pack("<I", 24 + len(payload)) if version == 2 else b""
    return b"CCOB" + struct.pack("<HH", version, 0) + total + struct.pack("<IQ", len(bundle), 0) + payload


def entries(bundle: bytes) -> dict[str, bytes]:
    """The payloads of the plain or zstd bundle at the start of these bytes."""
    if bundle.startswith(b"CCOB"):
        payload = bundle[24 if bundle[4] == 2 else 32 : struct.unpack_from("<I", bundle, 8)[0]]
        bundle = subprocess.check_output(["zstd", "-dc"], input=payload)
    assert bundle.startswith(MAGIC), bundle[:24]
    found, position = {}, 32
    for _ in range(struct.unpack_from("<Q", bundle, 24)[0]):
        offset, size, length = struct.unpack_from("<QQQ", bundle, position)
        position += 24 + length
        found[bundle[position - length : position].decode()] = bundle[offset : offset + size]
    return found


def pointers(path: str) -> list[int]:
    """Where in .hip_fatbin each wrapper of a position-independent file points."""
    start, _ = section(path, ".hip_fatbin")
    wrappers, contents = section(path, ".hipFatBinSegment")
    addends = {place: addend for place, _, addend in struct.iter_unpack("<QQq", section(path, ".rela.dyn")[1])}
    return [addends[wrappers + offset + 8] - start for offset in range(0, len(contents), 24)]


def registered(path: str) -> list[bytes]:
    """What each wrapper points at, up to the end of the section."""
    _, contents = section(path, ".hip_fatbin")
    return [contents[offset:] for offset in pointers(path)]


def form(bundle: bytes) -> str:
    return "plain" if bundle.startswith(MAGIC) else f"v{bundle[4]}"


def targets(bundle: bytes) -> str:
    return ",".join(name.split("--")[1] for name in entries(bundle) if not name.startswith("host"))
