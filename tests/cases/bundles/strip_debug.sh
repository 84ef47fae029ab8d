#!/usr/bin/env bash
# Stripping takes out debug sections and changes nothing that is loaded. The debug directory keeps the originals.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
TARGETS=(-nogpulib "--offload-arch=gfx900,gfx1100")
three_units; gpuxx -g u1.hip main.hip; gpuxx -g -gz --offload-compress u2.hip; gpuxx u3.hip
build() { linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" "${@:2}" -o "$1"; "$LD" extract "$1" -o "$1.d" > /dev/null; }
step "-s leaves finished bundles alone"; build full -s; has .debug_info "$(llvm-readelf -S full.d/0-gfx900.co)"
step "the negative spelling takes it back"; build kept -s -Wl,--offload-strip-debug,--no-offload-strip-debug; cmp kept full
step "stripping"; build stripped -Wl,--offload-strip-debug; prints "plain v2 plain" each form stripped
for path in full.d/*; do
  small=stripped.d/${path##*/}
  lacks 'debug_' "$(strings "$small")"
  same "$(llvm-readelf -aW "$small" 2>&1 >/dev/null)" ""
  for tool in "llvm-nm" "llvm-nm -D" "llvm-readelf -n" "llvm-readelf -x .text -x .rodata -x .dynsym -x .dynamic"; do
    same "$($tool "$small")" "$($tool "$path")"
  done
done
prints "496 992 1488" on_gpu gfx1100 ./stripped
step "the debug directory"; build shipped -Wl,--offload-debug-dir=debug/gpu,--offload-compress
diff -r shipped.d stripped.d
debug_file() { py "
import hashlib, json
index = json.load(open('debug/gpu/index.json'))
assert index['version'] == 1
digest = hashlib.sha256(Path('$1').read_bytes()).hexdigest()
print(*['debug/gpu/' + record['file'] for record in index['code_objects'] if record['sha256'] == digest])"; }
for path in shipped.d/*; do cmp "$(debug_file "$path")" "full.d/${path##*/}"; done
address=$(llvm-nm -D shipped.d/1-gfx1100.co | awk '$3 == "k2" { print $1 }')
has 'u2.hip:[12]:' "$(llvm-symbolizer --obj="$(debug_file shipped.d/1-gfx1100.co)" "0x$address")"
step "links that share the directory at once lose nothing"
for n in 1 2 3; do "$LD" -shared u$n.o --offload-debug-dir=shared -o $n.so & done; wait
diff -r shared debug/gpu
step "a directory that cannot be made"; refuses "$LD" -shared u1.o --offload-debug-dir=u1.o/debug -o no.so
has "cannot create u1.o/debug" "$ERR"; [ ! -e no.so ] || fail "there is an output"
HELD="stripped kernels run unchanged, and llvm-symbolizer finds a source line through the index"
