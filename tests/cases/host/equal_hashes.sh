#!/usr/bin/env bash
# Strings, names and sections that differ stay apart although their XXH3 hashes are equal.
. "$(dirname "$0")/../parts/prelude.sh"
use host
# In a long input, XXH3 only adds up the four bytes after four that equal its secret. So A and B can change places.
python3 - <<'P'
def text(a, b, pad=0):
    return b"." * pad + b"\x7c\x01\x81\x2c" + a * 4 + b"." * 56 + b"\xde\xd4\x6d\xe9" + b * 4 + b"." * 228
def data(section, name, contents):
    return f".section {section}\n.globl {name}\n{name}: .byte {','.join(map(str, contents))}\n"
for file, a, b in [("one", b"A", b"B"), ("two", b"B", b"A"), ("again", b"B", b"A")]:
    source = data('.rodata.str1.1, "aMS", @progbits, 1', f"{file}_string", text(a, b, 64) + b"\0")
    # What else goes in a section's digest shifts its bytes, so every alignment is tried.
    source += "".join(data(f'.text.{pad}, "ax"', f"{file}_code{pad}", text(a, b, pad)) for pad in range(64))
    open(f"{file}.s", "w").write(source)
    open(f"{file}.name", "wb").write(text(a, b, 64))
P
for file in one two again; do asm $file < $file.s; done
c strings <<<'extern char one_string[], two_string[], again_string[]; char *volatile again = again_string;
int main(void) { printf("%.4s %.4s %d\n", one_string + 68, two_string + 68, again == two_string); }'
step "strings"; runs "AAAA BBBB 1" strings.o one.o two.o again.o
step "sections"; ld start.o one.o two.o again.o --icf=all -o folded
same "$(nm folded | awk '/one_code|two_code/ { print $1 }' | sort -u | wc -l)" 128
step "names"; c values <<<'int one = 1, two = 2;'
c user <<<'extern int one, two; int main(void) { printf("%d %d\n", one, two); }'
for file in values user; do objcopy --redefine-sym "one=$(cat one.name)" --redefine-sym "two=$(cat two.name)" $file.o; done
runs "1 2" user.o values.o
step "a name on the command line"; ld start.o values.o --defsym "alias=\"$(cat two.name)\"" -o out
holds "$(address out alias) == $(section_address out .data) + 4"
HELD="each keeps its own bytes, and true repeats still merge"
