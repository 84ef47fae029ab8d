#!/usr/bin/env bash
# A link for another machine goes to the linker that offld displaced, unless strict mode forbids that.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses
export XDG_CACHE_HOME=$T/cache
echo 'int x; int f(void) { return x; }' > x.c
SHARED=(-nostdlib -shared -fPIC x.c -o x.so)
# handed_to PATTERN COMMAND...: it succeeds, and one line names the tool.
handed_to() { rm -f x.so; succeeds "${@:2}"; has "^offld: .*, so $1 takes this step\$" "$ERR"; same "$(wc -l <<< "$ERR")" 1; }
machine() { readelf -h "$1" | sed -n 's/ *Machine: *//p'; }
# tool PATH COMMAND: a stand-in for a linker.
tool() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\n%s\n' "$2" > "$1"; chmod +x "$1"; }

step "gcc -m32"
handed_to '/usr/bin/ld' "$LD" run -- gcc -m32 "${SHARED[@]}"; same "$(machine x.so)" "Intel 80386"
handed_to '/usr/bin/ld.bfd' "$LD" run -- gcc -m32 -fuse-ld=bfd "${SHARED[@]}"
handed_to '/usr/bin/ld' "$LD" run -- gcc -mx32 "${SHARED[@]}"
step "a question about that linker"
has '^GNU ld' "$("$LD" run -- gcc -m32 -Wl,--version 2>&1)"

step "clang finds the lld beside itself, with the shims in the environment or in -B"
"$LD" shims shims
AARCH64=(--target=aarch64-linux-gnu "${SHARED[@]}")
handed_to "$LLVM_BIN/ld.lld" "$LD" run -- env PATH=/bin "$LLVM_BIN/clang" -fuse-ld=lld "${AARCH64[@]}"
same "$(machine x.so)" AArch64
handed_to "$LLVM_BIN/ld.lld" clang -B shims -fuse-ld=lld "${AARCH64[@]}"
handed_to "$LLVM_BIN/ld.lld" clang -Bshims -fuse-ld=lld -flto "${AARCH64[@]}"
step "clang prefers a linker with its target in front, which gets the command line unchanged"
tool cross/aarch64-linux-gnu-ld 'printf "%s\n" "$@" > words; exec ld.lld-22 "$@"'
clang --target=aarch64-linux-gnu -c -fPIC x.c
CROSS=(clang --target=aarch64-linux-gnu -nostdlib -shared x.o -o x.so)
PATH=$T/cross:$PATH "${CROSS[@]}"; mv words words.alone
OFFLD_FLAGS=--offload-compress PATH=$T/cross:$PATH handed_to "$T/cross/aarch64-linux-gnu-ld" "$LD" run -- "${CROSS[@]}"
cmp words words.alone

step "a script runs the linker itself, with no -m"
ar rc x.a x.o
handed_to "$LLVM_BIN/ld.lld" "$LD" run -- ld.lld -r --whole-archive x.a -o x.so
step "the tool's exit status"
tool failing/ld 'exit 7'
status=0; PATH=$T/failing:$PATH "$LD" run -- ld -m elf_i386 x.o 2> /dev/null || status=$?; same $status 7

step "a tool that starts the linker by name gets the step once"
tool looping/ld 'echo ran >> count; exec ld "$@"'
PATH=$T/looping:$PATH succeeds "$LD" run -- gcc -m32 "${SHARED[@]}"; same "$(cat count)" ran
tool endless/ld 'exec ld "$@" -o "out$$$#"'
PATH=$T/endless:$PATH rejects 'keeps coming back' "$LD" run -- ld -m elf_i386 x.o
step "there is no other tool"
rejects 'none was found' env PATH="$T/shims" ld -m elf_i386 x.o

step "strict mode"
rejects 'strict mode' "$LD" run --strict -- gcc -m32 "${SHARED[@]}"
OFFLD_STRICT=1 rejects 'strict mode' gcc -B shims -m32 "${SHARED[@]}"
OFFLD_STRICT=0 handed_to /usr/bin/ld gcc -B shims -m32 "${SHARED[@]}"
step "under its own name, offld displaced nothing"
rejects 'unknown emulation: elf_i386' shims/ld.offld -m elf_i386 x.o
step "an x86-64 link stays, whatever it holds or asks for"
gcc -c x.c -o ours.o
for words in '-m elf_x86_64 x.o' 'ours.o x.o' 'ours.o --no-such-option' '-m elf_x86_64_fbsd ours.o'; do
  read -ra words <<< "$words"
  refuses "$LD" run -- ld.lld -shared "${words[@]}"; lacks 'takes this step' "$ERR"
done
HELD="32-bit and AArch64 links reach the linker that the compiler would have run, once, and x86-64 links never do"
