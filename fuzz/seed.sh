#!/usr/bin/env bash
# Makes a first corpus for each fuzz target, from source.
set -euo pipefail
cd "$(dirname "$0")"
. ../scripts/env.sh
PATH=$LLVM_BIN:$PATH corpus=$PWD/corpus work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# seed TARGET SUFFIX FILE...: some targets read their settings from the last bytes.
seed() {
  local file
  mkdir -p "$corpus/$1"
  for file in "${@:3}"; do { cat "$file"; printf '%b' "$2"; } > "$corpus/$1/seed-$file-${2//\\/}"; done
}

cat > host.cpp <<'E2'
thread_local int counter; extern int outside; inline const char *name() { return "name"; }
struct Shape { virtual int sides(); } shape;
int Shape::sides() try { throw counter + outside; } catch (int n) { return name()[n]; }
E2
clang++ -fPIC -c -O1 host.cpp; clang++ -fPIC -c -g -gz -ffunction-sections host.cpp -o debug.o
clang++ -fPIC -c -O1 -Wa,--crel,--allow-experimental-crel host.cpp -o crel.o
llvm-ar rc host.a host.o; ld.lld -shared host.o -o host.so
for settings in '\x02\x07' '\x0d\xb4' '\x03\x00'; do seed link "$settings" host.o debug.o crel.o host.a host.so; done
echo 'int f(void) { return 1; }' | clang -c -x c - -o leaf.o; llvm-objcopy --dump-section .eh_frame=records leaf.o
seed unwind '\x08\x00\x00\x00' records

cat > device.hip <<'E2'
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct stream *);
__attribute__((device)) int bias;
__attribute__((device, noinline)) int scale(int n) { return n < 2 ? bias : scale(n - 1) * scale(n - 2); }
__attribute__((global)) void kernel(int *p) { __attribute__((shared)) int tile[8]; tile[*p] = 1; *p = scale(tile[1]); }
E2
hip=(-x hip -nogpuinc -nogpulib -O1 -Qunused-arguments -c device.hip --offload-arch=gfx900)
device=("${hip[@]}" --offload-device-only --no-gpu-bundle-output)
clang "${hip[@]}" -g -o finished.o; clang "${hip[@]}" -fgpu-rdc -o old.o
clang "${hip[@]}" -fgpu-rdc --offload-new-driver -o v1.o; "$CLANG23" "${hip[@]}" -fgpu-rdc -o v2.o
clang "${hip[@]}" --offload-device-only -o plain; clang "${hip[@]}" --offload-device-only --offload-compress -o ccob
clang "${hip[@]}" -E -o text; clang "${device[@]}" -g -o device.co
clang "${device[@]}" -emit-llvm -o device.bc; clang++ -flto=thin -c host.cpp -o thin.bc
for target in gfx900 gfx90a gfx1100 gfx1201; do
  clang "${device[@]}" --no-offload-arch=gfx900 --offload-arch=$target -S -o $target.s
  clang --target=amdgcn-amd-amdhsa -mcpu=$target -c $target.s
done
for version in v1 v2; do llvm-objcopy --dump-section .llvm.offloading=$version $version.o; done
seed bundles '' plain ccob text; seed containers '' v1 v2; seed bitcode '' device.bc thin.bc
seed inspect '' finished.o old.o v1.o device.co ccob; seed metadata '' device.co gfx1100.o; seed device_link '' gfx*.o

echo '-shared -z now --hash-style=gnu -soname "a b" --build-id=0x12 --offload-arch=gfx90a --offload-cache-size=1G
--start-group -lc a.o --end-group --defsym=a=b+1 --section-start=.text=0x1000 --push-state -plugin-opt=O2' > line
seed options '' line
cat > sections <<'E2'
ENTRY(_start) MEMORY { ram (rwx) : ORIGIN = 0x10000, LENGTH = 1M } PHDRS { all PT_LOAD; }
SECTIONS { .text : ALIGN(16) { KEEP(*(SORT(.text*))) LONG(1) } > ram :all =0x90 PROVIDE(end = . ? SIZEOF(.text) : 2);
  .data : AT(ADDR(.text) + 4K) { *(EXCLUDE_FILE(b.o) .data) . += 8; } /DISCARD/ : { *(.bss) } ASSERT(1, "no") }
E2
echo 'SECTIONS { .hip_fatbin : { *(.data) } } INSERT AFTER .bss; x = DEFINED(y) << 2; GROUP(AS_NEEDED(-lz))' > insert
echo 'A { global: _s[a-t]*; extern "C++" { "f(int)"; }; local: *; }; B { b; } A;' > versions
echo '{ _start; };' > list
seed scripts '\x00' sections insert; seed scripts '\x09' versions; seed scripts '\x0a' list
