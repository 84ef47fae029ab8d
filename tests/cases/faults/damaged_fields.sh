#!/usr/bin/env bash
# One wrong field in a header is an error that names the file, where going on would crash or give a wrong program.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses tiny
# poke FILE SECTION header|contents OFFSET VALUE: a copy, `bad`, with a 32-bit field changed. -4 is the last field.
poke() { python3 - "$@" <<'E'
import struct, sys
path, name, part, offset, value = sys.argv[1:]
data = bytearray(open(path, 'rb').read())
table, = struct.unpack_from('<Q', data, 40); count, names = struct.unpack_from('<HH', data, 60)
strings, = struct.unpack_from('<Q', data, table + 64 * names + 24)
header = next(at for at in range(table, table + 64 * count, 64)
              if data.startswith(name.encode() + b'\0', strings + struct.unpack_from('<I', data, at)[0]))
start, size = (header, 64) if part == 'header' else struct.unpack_from('<QQ', data, header + 24)
struct.pack_into('<I', data, start + int(offset) % size, int(value, 0))
open('bad', 'wb').write(data)
E
}
damaged() { step "$1"; poke "${@:3}"; rejects "bad: .*$2" "$LD" -shared bad -o out; }
printf '.text\nret\n.section .follower,"ao",@progbits,.text\n.byte 1\n' | clang -c -x assembler - -o follower.o
echo 'V1 { answer; local: *; };' > versions; "$LD" -shared answer.o -soname lib.so --version-script=versions -o lib.so

damaged "relocations for no section" 'invalid sh_info' start.o .rela.text header 44 0
damaged "a section that follows none" 'invalid sh_link' follower.o .follower header 40 0x2000000
damaged "a section's name" 'invalid sh_name' start.o .text header 0 0xffffff
damaged "a symbol's name" 'invalid name' start.o .symtab contents -24 0xffffff
damaged "the end of the names" 'does not end with NUL' start.o .strtab contents -4 0x41414141
damaged "a library's name" 'invalid DT_SONAME' lib.so .dynamic contents 8 0xffffff
damaged "a symbol's version" 'invalid name or version' lib.so .gnu.version contents 0 0x700000
[ ! -e out ]

step "sh_link means nothing without SHF_LINK_ORDER, even beside a section that has it"
poke follower.o .follower header 40 0; mv bad leaderless.o
printf '.section .follower,"a"\n.byte 2\n' | clang -c -x assembler - -o plain.o; poke plain.o .follower header 40 0x3a00
"$LD" start.o answer.o bad leaderless.o -o app; answers ./app
has '\.follower .* AL +0 ' "$(readelf -SW app)"
HELD="seven kinds of damage are refused by name"
