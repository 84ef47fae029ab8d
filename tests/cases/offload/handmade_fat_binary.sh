#!/usr/bin/env bash
# Host and device are compiled apart, and the bundle is wrapped by hand. A wrong symbol name gets a useful error.
. "$(dirname "$0")/../parts/prelude.sh"
use sim refuses
TARGETS=(-nogpulib --offload-arch=gfx1100)
cat > fill.hip <<'H'
extern "C" __global__ void fill(int *p) { p[TID] = TID; }
int main() { printf("%d\n", SUM(fill)); }
H
gpuxx --no-offload-new-driver -cuid=one --cuda-host-only fill.hip -o host.o
gpuxx --no-offload-new-driver -cuid=one --cuda-device-only fill.hip -o fill.hipfb
id=$(llvm-nm -uj host.o | sed -n 's/^__hip_fatbin//p')

assemble() { clang -c -Wa,--noexecstack -x assembler - -o "$1"; }
# wrap SUFFIX: makes fat.o, whose two symbols end so.
wrap() {
  assemble fat.o <<A
.section .hip_fatbin,"a",@progbits
.p2align 12
.globl __hip_fatbin$1, __hip_gpubin_handle$1
__hip_fatbin$1: .incbin "fill.hipfb"
.data
.p2align 3
__hip_gpubin_handle$1: .quad 0
A
}
LINK=(clang++ --ld-path="$LD" host.o fat.o "${HIP_RT[@]}" -o app)

step "the right names"
wrap "$id"
succeeds "${LINK[@]}"; prints 496 on_gpu gfx1100 ./app
succeeds "${LINK[@]}" -Wl,--offload-compress; prints 496 on_gpu gfx1100 ./app

for suffix in "" _0123456789abcdef; do
  step "names that end with '$suffix'"
  wrap "$suffix"
  rejects "undefined .*symbol: __hip_fatbin$id" "${LINK[@]}"
  has "did you mean: __hip_fatbin$suffix\$" "$ERR"; has 'defined in: fat\.o' "$ERR"
  assemble handle.o <<<".data; .quad __hip_gpubin_handle$id"
  rejects "did you mean: __hip_gpubin_handle$suffix\$" "$LD" -shared -z defs handle.o fat.o -o out.so
done

step "the host object wants no id"
assemble plain.o <<<'.data; .quad __hip_fatbin'
rejects 'did you mean: __hip_fatbin_0123456789abcdef' "$LD" -shared -z defs plain.o fat.o -o out.so

step "the fat binary of another unit is no near match"
assemble other.o <<<'.data; .quad __hip_fatbin_0123456789abcdef'
rejects 'undefined symbol: __hip_fatbin$' "$LD" -shared -z defs plain.o other.o fat.o -o out.so
lacks 'did you mean' "$ERR"
HELD="the right names run, and wrong ones get a pointer to the near match and its file"
