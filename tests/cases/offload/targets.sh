#!/usr/bin/env bash
# Targets come from the inputs, and HIP's usual mistakes about them say what to change.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
echo '__device__ int helper(); extern "C" __global__ void ka(int *p) { *p = helper(); } void run_b(); void run() { run_b(); }' > a.hip
echo 'extern "C" __global__ void kb() {} void run_b() { kb<<<1, 1>>>(); }' > b.hip
echo '__device__ int helper() { return 1; }' > helper.hip
build() { GPU=(-nogpulib "--offload-arch=$2"); hipc "${OLD[@]}" "$1.hip" -o "${3:-$1}.o"; }
build a gfx900,gfx90a; build b gfx900,gfx90a,gfx1100; build helper gfx900,gfx90a; llvm-ar rc libb.a b.o
shared() { "$LD" -shared "$@" -o lib.so; }

step "an archive may have more targets than its user"
shared a.o helper.o libb.a; same "$(targets_in lib.so)" "gfx900 gfx90a"
step "an object with kernels lacks a target"
refuses shared a.o helper.o b.o
has 'a\.o has no code for gfx1100' "$ERR"; has 'with --offload-arch=gfx1100 too' "$ERR"
step "the remedy in that message works"
has '-Wl,--offload-arch=gfx900,--offload-arch=gfx90a$' "$ERR"
shared a.o helper.o b.o --offload-arch=gfx900 --offload-arch=gfx90a; same "$(targets_in lib.so)" "gfx900 gfx90a"
step "a target that no input has"
refuses shared b.o --offload-arch=gfx900,gfx942; has 'no input has code for gfx942' "$ERR"
step "an object with only functions lacks a target"
build helper gfx900 narrow; refuses shared a.o narrow.o libb.a
has 'undefined .*helper' "$ERR"; has ' a\.o' "$ERR"; has 'narrow\.o has no code for gfx90a' "$ERR"
step "an undefined device symbol"
refuses shared a.o libb.a; has 'undefined .*helper' "$ERR"; has ' a\.o' "$ERR"; has gfx900 "$ERR"
step "code for any xnack setting joins both settings"
build b gfx90a:xnack+,gfx90a:xnack- modes; shared a.o helper.o modes.o --offload-arch=gfx90a
same "$(targets_in lib.so)" "gfx90a:xnack+ gfx90a:xnack-"
code_object lib.so gfx90a:xnack+; has 'Flags:.*gfx90a, xnack\+' "$(llvm-readelf -h lib.so.co)"
step "one unit id twice"
hipc "${OLD[@]}" -cuid=same a.hip b.hip; refuses shared a.o b.o; has __hip_cuid_ "$ERR"; has 'cuid' "$(tail -n 1 <<<"$ERR")"
step "an unknown or missing LLVM"
refuses shared modes.o --llvm-dir=nowhere; has 'modes\.o.*nowhere' "$ERR"
HELD="targets follow the objects; each mistake names its file and its remedy"
