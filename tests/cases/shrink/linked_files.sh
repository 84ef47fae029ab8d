#!/usr/bin/env bash
# Libraries and programs of every linker, with every form of relocation, get shorter and keep their addresses.
. "$(dirname "$0")/../parts/prelude.sh"
use hip bundles shrink
three_objects
both=gfx1100,gfx90a

# check NAME COMMAND...: shrinks NAME in place, which the command then runs.
check() {
  cp "$1" old; shrink --in-place "$1"
  shorter "$1" old
  same "$(addresses "$1")" "$(addresses old)"
  same "$(llvm-readelf -n "$1")" "$(llvm-readelf -n old)"
  prints "" sh -c "readelf -aW $1 2>&1 > listing"
  launches v2 $both "${@:2}"
  cp "$1" once; shrink --in-place "$1"; cmp "$1" once
}
library() {
  step "a library: $*"
  clang++ -shared u?.o "${RT[@]}" "$@" -o libk.so
  [ -e app ] || clang main.o -L. -lk -Wl,-rpath,"$T" -o app
  check libk.so ./app
}
program() {
  step "a program: $*"
  clang++ main.o u?.o "${RT[@]}" "$@" -o program
  check program ./program
}

library -fuse-ld=bfd
library -fuse-ld=bfd -Wl,-z,pack-relative-relocs,-z,noseparate-code
library -fuse-ld=bfd -Wl,--build-id=none
library -fuse-ld=gold
library -fuse-ld=lld -Wl,-z,pack-relative-relocs
library -fuse-ld=lld -Wl,--emit-relocs
has ' NOTE ' "$(llvm-readelf -lW libk.so)"
library --ld-path="$LD"
program -fuse-ld=bfd -no-pie
program -fuse-ld=lld -pie
program --ld-path="$LD" -no-pie

step "a wrapper that names an exported symbol"
for n in 1 2 3; do
  clang++ -x hip -nogpuinc -include hip.h "${GPU[@]}" --offload-device-only -c u$n.hip -o u$n.hipfb
done
cat > symbols.s <<'S'
.irp n,1,2,3
.section .hip_fatbin,"a"
.p2align 12
.globl bundle\n
bundle\n: .incbin "u\n\().hipfb"
.size bundle\n, . - bundle\n
.section .hipFatBinSegment,"aw"
.globl wrapper\n
wrapper\n: .long 0x48495046, 1
.quad bundle\n, 0
.endr
.section .note.GNU-stack,""
S
clang -shared -fuse-ld=lld symbols.s -o symbols.so
has 'R_X86_64_64 .* bundle2' "$(llvm-readelf -r symbols.so)"
shrink --in-place symbols.so
py "import ctypes
library = ctypes.CDLL('./symbols.so')
for n in '123':
    address = (ctypes.c_uint64 * 3).in_dll(library, 'wrapper' + n)[1]
    assert address == ctypes.addressof(ctypes.c_char.in_dll(library, 'bundle' + n))
    (size,) = struct.unpack('<8xI', ctypes.string_at(address, 12))
    assert list(entries(ctypes.string_at(address, size)).values()) == list(entries(Path(f'u{n}.hipfb').read_bytes()).values())"

step "targets and debug information go, and compression can be undone"
clang++ -shared u?.o "${RT[@]}" -fuse-ld=bfd -o whole.so
shrink whole.so -o libk.so --offload-arch=gfx90a --offload-strip-debug --offload-bundle-version=3
launches v3 gfx90a ./app
py "assert not any(b'.debug_info' in code for code in entries(Path('k1.bundle').read_bytes()).values())"
shrink --in-place libk.so --no-offload-compress
launches plain gfx90a ./app
shorter libk.so whole.so

step "bundles that outgrow their addresses"
for n in 1 2 3; do hipc --offload-compress u$n.hip -o packed$n.o; done
for linker in bfd lld; do
  clang++ -shared packed?.o "${RT[@]}" -fuse-ld=$linker -o packed.so
  shrink packed.so -o unpacked.so --no-offload-compress
  same "$(addresses unpacked.so | grep -v '^\.hip_fatbin')" "$(addresses packed.so | grep -v '^\.hip_fatbin')"
  for tool in true strip llvm-strip "patchelf --set-rpath $T:/a/longer/path" "$LD shrink --in-place --no-offload-compress"; do
    cp unpacked.so libk.so; $tool libk.so > said
    launches plain $both ./app
  done
  shrink unpacked.so -o libk.so; launches v2 $both ./app
done

step "code that was linked for the device, by either driver"
for driver in --offload-new-driver --no-offload-new-driver; do
  for n in 1 2 3; do hipc -fgpu-rdc $driver u$n.hip -o rdc$n.o; done
  clang++ -shared -fgpu-rdc --hip-link -no-hip-rt -Qunused-arguments $driver "${GPU[@]}" rdc?.o "${RT[@]}" -o libk.so
  check libk.so ./app
done

step "a dry run gives the same table, and writes nothing"
cp whole.so libk.so
shrink --dry-run libk.so --offload-debug-dir=debug; table=$ERR
cmp libk.so whole.so; [ ! -e debug ]
shrink --in-place libk.so --offload-debug-dir=debug; same "$ERR" "$table"
prints 6 jq '.code_objects | length' debug/index.json

step "what cannot be done leaves the file alone"
refused() { cp "$2" old; rejects "$1" "$LD" shrink --in-place "${@:2}"; cmp "$2" old; }
refused 'whole.so has no code for gfx942' whole.so --offload-arch=gfx90a,gfx942
refused 'u1.hip: not a library' u1.hip
cat u1.hipfb u2.hipfb > two.hipfb; embed two.hipfb unwrapped.o
clang -shared -fuse-ld=lld unwrapped.o -o unwrapped.so
refused 'no wrapper leads to offset' unwrapped.so
head -c 30000 whole.so > cut.so
refused 'cut.so: ' cut.so
for words in "whole.so" "whole.so libk.so -o x" "whole.so --in-place --dry-run"; do
  # shellcheck disable=SC2086
  "$LD" shrink $words 2> complaint && status=0 || status=$?
  same "$status" 2
done
HELD="each is shorter, has its old addresses and notes, and registers the same kernels"
