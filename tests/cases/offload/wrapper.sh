#!/usr/bin/env bash
# As clang-linker-wrapper, offld does the whole link of the new driver, and the compile step without -fgpu-rdc.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
"$LD" shims shims > /dev/null; TARGETS=(-nogpulib --offload-arch=gfx900,gfx1100)
echo '__device__ __attribute__((noinline)) int triple(int v) { return 3 * v; }' > triple.hip
cat > main.hip <<'E'
__device__ int triple(int);
extern "C" __global__ void fill(int *p) { p[TID] = triple(TID); }
int main() { printf("%d\n", SUM(fill)); }
E
cat triple.hip main.hip > whole.hip
only_offld_links() { lacks 'execve\("/usr/[^"]*/(clang-offload-bundler|clang-linker-wrapper|lld|ld|ld\.[a-z]+)(-[0-9]+)?"' "$(cat ran)"; }
for HIPCXX in clang++-19 clang++-22 clang23; do
  step "$HIPCXX with -fgpu-rdc"
  gpuxx "${NEW[@]}" main.hip triple.hip; rm -f libtriple.a; llvm-ar rc libtriple.a triple.o; echo -L. -ltriple > libraries
  driver=("$HIPCXX"); [ "$HIPCXX" != clang23 ] || driver=("$CLANG23" --target=x86_64-pc-linux-gnu)
  strace -f -qq -e trace=execve -o ran "${driver[@]}" -B shims --hip-link "${NEW[@]}" -no-hip-rt "${TARGETS[@]}" -O3 -g \
    --offload-compress main.o @libraries "${HIP_RT[@]}" -Wl,--gc-sections,--fatal-warnings -o app || fail "link failed"
  only_offld_links; fatbin_is_last app; fatbin app fat; same "$(head -c 4 fat)" CCOB
  prints 1488 on_gpu gfx1100 ./app
done
for HIPCXX in clang++-22 clang23; do
  step "$HIPCXX without -fgpu-rdc"
  gpuxx -B shims --offload-new-driver whole.hip; same "$(targets_in whole.o)" "gfx1100 gfx900"
  linkxx whole.o "${HIP_RT[@]}" -o app; prints 1488 on_gpu gfx1100 ./app
done
step "options for the device linker arrive"
HIPCXX=clang++; gpuxx "${NEW[@]}" main.hip triple.hip
link=(clang++ -B shims --hip-link "${NEW[@]}" -no-hip-rt "${TARGETS[@]}" "${HIP_RT[@]}" -o app)
"${link[@]}" main.o triple.o -Xoffload-linker --build-id; code_object app gfx900; has 'Build ID' "$(llvm-readelf -n app.co)"
step "the link line narrows the targets of archives"
llvm-ar rc liball.a main.o triple.o; "${link[@]}" liball.a --no-offload-arch=gfx900; same "$(targets_in app)" gfx1100
HELD="clang 19, 22 and 23 linked through offld alone, and the kernel ran"
