#!/usr/bin/env bash
# Under `offld run`, the old driver's link line has all its targets linked by the host link, with --offload-gc and the
# cache, and gives the code objects that its own steps would.
. "$(dirname "$0")/../parts/prelude.sh"
use sim flows offload
TARGETS=(-nogpulib --offload-arch=gfx900:xnack- --offload-arch=gfx1030)
cat > k.hip <<'H'
__device__ int twice(int);
extern "C" __global__ void live(int *p) { p[TID] = twice(TID); }
extern "C" __global__ void dead(int *p) { *p = 1; }
extern "C" int api() { return SUM(live); }
H
echo '__device__ int twice(int v) { return 2 * v; }' > twice.hip
echo '{ global: api; local: *; };' > api.map
library() { hip_link --no-offload-new-driver -shared k.o -L. -ltwice -Wl,--version-script=api.map "${HIP_RT[@]}" "$@"; }

for HIPCXX in clang-15 clang-19 clang-22 "$CLANG23"; do
  step "$HIPCXX: one process runs both code generators"
  PATH=$PATH:${CLANG23%/*}
  gpuxx "${OLD[@]}" -ffunction-sections -fdata-sections k.hip twice.hip
  rm -f libtwice.a; llvm-ar rc libtwice.a twice.o
  flags=-Wl,--offload-gc,--offload-cache-dir=objects,--verbose
  succeeds library "$flags" -o libk.so
  same "$(grep -c 'generating code for gfx' <<<"$ERR")" 2; lacks warning "$ERR"
  same "$(targets_in libk.so)" "gfx1030 gfx900:xnack-"
  same "$(device_exports libk.so gfx1030)" live
  lacks 'hand.over' "$(strings -a libk.so)"
  loads gfx1030 ./libk.so
  step "$HIPCXX: the same link comes from the cache"
  succeeds library "$flags" -o again.so
  lacks 'generating code' "$ERR"; cmp libk.so again.so || fail "the outputs differ"
done

HIPCXX=clang++
gpuxx "${OLD[@]}" k.hip twice.hip; rm libtwice.a; llvm-ar rc libtwice.a twice.o
step "each target keeps its own options"
options=(-O0 -mllvm -amdgpu-scalarize-global-loads=false -Xoffload-linker --build-id)
library "${options[@]}" -o together.so; library "${options[@]}" -save-temps -o apart.so
for target in gfx900:xnack- gfx1030; do
  code_object together.so $target; code_object apart.so $target
  has 'Build ID' "$(llvm-readelf -n together.so.co)"
  cmp together.so.co apart.so.co || fail "the code for $target differs"
done
library -o default.so; code_object default.so gfx1030
[ "$(llvm-objdump -d default.so.co | wc -l)" -lt "$(llvm-objdump -d together.so.co | wc -l)" ] || fail "-O0 had no effect"

step "clang's compression and its level"
library --offload-compress --offload-compression-level=-100 -o fast.so; fatbin fast.so fast.fat
library --offload-compress -o small.so; fatbin small.so small.fat
same "$(head -c 4 fast.fat)" CCOB; loads gfx1030 ./small.so
[ "$(stat -c %s small.fat)" -lt "$(stat -c %s fast.fat)" ] || fail "the level had no effect"

step "sources on the link line, -v, a response file, and a temporary folder with an odd name"
mkdir 'odd $"-name'; echo '-fgpu-rdc -Wl,--offload-gc,--version-script=api.map' > options.txt
TMPDIR=$T/'odd $"-name' succeeds in_build clang++ -v @options.txt --no-offload-new-driver "${TARGETS[@]}" -nogpuinc \
  -include gpu.h -O1 -fPIC -ffunction-sections -fdata-sections -shared -no-hip-rt k.hip twice.hip -o whole.so
same "$(device_exports whole.so gfx1030)" live; same "$(ls -A odd*)" ""

step "an error names its target"
rejects 'undefined.*twice' hip_link --no-offload-new-driver -shared k.o -o default.so
has gfx1030 "$ERR"
HELD="clang 15 to 23 left their device links to the host link, and lost no option"
