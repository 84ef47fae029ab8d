#!/usr/bin/env bash
# One linker run takes raw -fgpu-rdc objects and does it all: device link per target, compressed bundle,
# host link, fat binary last. The kernel then runs.
. "$(dirname "$0")/../parts/prelude.sh"
use sim
echo '__device__ __attribute__((noinline)) int triple(int v) { return 3 * v; }' > only_device.hip
cat > lib.hip <<'H'
__device__ int triple(int);
__device__ int bias = 1;
extern "C" __global__ void fill(int *p) { p[TID] = triple(TID) + bias; }
extern "C" int total() { int b = 100; hipMemcpyToSymbol(&bias, &b, 4, 0, 1); return SUM(fill); }
H
echo 'int printf(const char *, ...), total(void); int main(void) { printf("%d\n", total()); }' > main.c
gpuxx -fgpu-rdc --no-offload-new-driver lib.hip only_device.hip; llvm-ar rc libhelp.a only_device.o
step "the link"
strace -f -qq -e trace=execve -o ran clang++ --ld-path="$LD" -shared lib.o libhelp.a "${HIP_RT[@]}" \
  -Wl,--offload-compress,--gc-sections -o libk.so || fail "link failed"
lacks 'execve\("[^"]*/(clang-offload-bundler|clang-linker-wrapper|lld|ld\.lld|ld\.bfd|llvm-mc)(-[0-9]+)?"' "$(cat ran)"
step "the layout"
fatbin_is_last libk.so; fatbin libk.so fat; same "$(head -c 6 fat | od -An -c | tr -d ' ')" 'CCOB002\0'
step "running the kernel"
link main.c ./libk.so -Wl,--allow-shlib-undefined -o app; prints 4688 on_gpu gfx1100 ./app
step "loading on the other targets"; loads gfx900 ./libk.so; loads gfx90a ./libk.so
HELD="one process linked three targets into a compressed tail; the kernel gives the right sum"
