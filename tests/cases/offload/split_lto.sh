#!/usr/bin/env bash
# --offload-lto=split gives each kernel the figures of full LTO with every toolchain, and an edit regenerates one part.
. "$(dirname "$0")/../parts/prelude.sh"
use split
cat > kernels.hip <<'E'
__device__ int spill(int), through_lds(int);
__device__ int bias = 2;
static __device__ int counter;
static __device__ const int squares[] = {0, 1, 4, 9};
KERNEL calls(int *p) { p[TID] = spill(p[TID]) + bias; }
KERNEL shares(int *p) { p[TID] = through_lds(p[TID]); }
KERNEL counts(int *p) { p[TID] = squares[p[TID] & 3] + (p[TID] > 99 ? counter++ : 0); }
KERNEL resets(int *p) { counter = p[0]; p[TID] = "the first text"[p[TID]]; asm volatile("s_nop 0"); }
KERNEL spells(int *p) { p[TID] = "abcd"[p[TID] & 3]; asm volatile("s_nop 1"); }
KERNEL owns_lds(int *p) { __shared__ volatile int own[64]; own[TID] = p[TID]; p[TID] = own[TID] + 1; }
E
cat > functions.hip <<'E'
__device__ __attribute__((noinline)) int spill(int v) { volatile int frame[40]; frame[v] = 3 * v; return frame[v]; }
__device__ __attribute__((noinline)) int through_lds(int v) { __shared__ volatile int seen[32]; seen[v] = 5 * v; return seen[v]; }
E
TARGETS=(-nogpulib --offload-arch=gfx1100) FILES=(kernels.bc functions.bc)
compile() {
  local name
  for name in kernels functions; do
    HIPCXX=$1 gpuxx -w -fgpu-rdc --cuda-device-only --no-gpu-bundle-output -emit-llvm -cuid="$name" "${@:2}" "$name.hip" -o "$name.bc"
  done
}
compiler_only amd15 clang-15; compiler_only amd22 clang
for pair in clang-15:/usr/lib/llvm-15 clang-15:amd15 clang-19:/usr/lib/llvm-19 "$CLANG23:${CLANG23%/bin/*}" clang:amd22 "clang:${LLVM_BIN%/*}"; do
  step "the kernels of full LTO, with ${pair#*:}"
  compile "${pair%:*}"
  like_full "${FILES[@]}" --llvm-dir="${pair#*:}" --offload-partitions=4
  same "$(parts_of split.co)" 4
done
runs split.co calls '3 * i + 2'; runs split.co shares '5 * i'; runs split.co counts '(i & 3) ** 2'; runs split.co spells '97 + i % 4'

step "the output does not depend on the number of jobs"
link_as split one.co "${FILES[@]}" --offload-partitions=4 --offload-jobs=1 --threads=1; cmp split.co one.co || fail "it does"

step "an edit that moves strings, metadata and lines regenerates one part"
link_as split cold.co "${FILES[@]}" --offload-cache-dir=cache; same "$(parts_of cold.co)" 7
link_as split warm.co "${FILES[@]}" --offload-cache-dir=cache; lacks 'generating code' "$(cat warm.co.log)"
cmp cold.co warm.co || fail "the cache changes the output"
sed -i 's/"the first text"\[p\[TID\]\]/"another text"[p[TID]] + "and one more"[((short *)p)[1]]/' kernels.hip; compile clang
link_as split edited.co "${FILES[@]}" --offload-cache-dir=cache; same "$(parts_of edited.co)" 1
link_as split fresh.co "${FILES[@]}"; cmp edited.co fresh.co || fail "the cache changes the output"

step "debug information"
compile clang -g; like_full "${FILES[@]}" --offload-partitions=3
has 'No errors' "$(llvm-dwarfdump --verify split.co)"
same "$(llvm-dwarfdump --name=bias split.co | grep -c DW_AT_location)" 1
has 'functions.hip:1' "$(llvm-symbolizer --obj=split.co "0x$(llvm-nm split.co | awk '/ _Z5spilli$/ { print $1 }')")"

step "an archive member is not taken for what another part defines"
echo '__device__ int bias = 7;' > other.hip; device native other; llvm-ar rcs other.a other.o
like_full other.a "${FILES[@]}"; runs split.co calls '3 * i + 2'

step "a file of large tables is a job of its own"
{ printf '__device__ unsigned numbers[] = {'; seq -s, 4000000000 4000070000; echo '};'; } > table.hip; device bitcode table
like_full "${FILES[@]}" table.bc --offload-partitions=1; has 'generating code for gfx1100 \(table.bc\)' "$(cat split.co.log)"

step "buffered printf falls back, and says why"
cat > prints.hip <<'E'
extern "C" __device__ int printf(const char *, ...);
extern "C" __device__ __attribute__((address_space(1))) char *__printf_alloc(unsigned);
KERNEL first(int *p) { printf("%d\n", *p); }
KERNEL second(int *p) { printf("%x\n", *p); }
E
device bitcode prints -mprintf-kind=buffered; link_as split split.co prints.bc -z undefs; link_as full full.co prints.bc -z undefs
has 'warning: --offload-lto=split: falling back to full LTO for gfx1100: .*printf' "$(cat split.co.log)"
cmp split.co full.co || fail "that is not full LTO's output"

step "inside a host link, for each target"
echo 'int main() { printf("%d\n", SUM(calls)); }' >> kernels.hip
TARGETS=(-nogpulib "--offload-arch=gfx90a,gfx1100"); gpuxx "${OLD[@]}" kernels.hip functions.hip
linkxx kernels.o functions.o "${HIP_RT[@]}" -Wl,--offload-lto=split,--offload-partitions=2,--verbose,--fatal-warnings -o app 2> app.log
same "$(parts_of app)" 4; prints 64 on_gpu gfx1100 ./app
HELD="split links had the kernels of full LTO, and an edit regenerated one part"
