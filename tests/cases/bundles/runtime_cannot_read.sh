#!/usr/bin/env bash
# Compressing for a linked HIP runtime that cannot read the result is a warning with the library and the remedy.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
HIP5=/usr/lib/x86_64-linux-gnu/libamdhip64.so HIP6=$HIP_PREFIX/lib/libamdhip64.so HIP7=$ROCM7/lib/libamdhip64.so
V3=(--offload-compress --offload-bundle-version=3)
code_object gfx90a a.co; "$LD" bundle a.co -o a; embed a a.o
with() { "$LD" -shared -o out.so "$@"; }
step "HIP 5.2"
warns "$HIP5: HIP 5.2 cannot read compressed bundles" with a.o $HIP5 --offload-compress; has '>>> .*--no-offload-compress' "$ERR"
prints v2 each form out.so
rejects "cannot read compressed" with a.o $HIP5 --offload-compress --fatal-warnings
step "HIP 5.2, and nothing compressed"
silent with a.o $HIP5 --offload-strip-debug
clang -c -x c - -o host.o <<<'int x;'; silent with host.o $HIP5 --offload-compress
step "HIP 5.2, and a bundle that the link makes"
three_units; gpuxx -fgpu-rdc u1.hip
warns "cannot read compressed" with u1.o $HIP5 --offload-compress
step "HIP 6.3"
silent with a.o "$HIP6" --offload-compress
warns "$HIP6: .*version 3" with a.o "$HIP6" "${V3[@]}"; has '>>> .*--offload-bundle-version=2' "$ERR"
step "HIP 6.3, and a bundle that came as version 3"
"$LD" bundle a.co "${V3[@]}" -o a3; embed a3 a3.o
warns "version 3" with a3.o "$HIP6" --offload-arch=gfx90a; silent with a3.o "$HIP6" --offload-bundle-version=2
step "HIP 7.2"; silent with a.o "$HIP7" "${V3[@]}"
step "HIP 6.4 goes by its comgr"; fake_runtimes
warns "version 3" with a.o old/libamdhip64.so.6 "${V3[@]}"; silent with a.o new/libamdhip64.so.6 "${V3[@]}"
warns "debian/libamd_comgr.*one key" with a.o debian/libamdhip64.so.6 --offload-compress; has AMD_COMGR_CACHE=0 "$ERR"
HELD="each runtime was warned of for the bundles that it cannot read, and for no others"
