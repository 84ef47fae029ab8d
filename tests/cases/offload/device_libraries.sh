#!/usr/bin/env bash
# --whole-archive and static libraries on a device link's own command line work in every flow.
. "$(dirname "$0")/../parts/prelude.sh"
use sim flows; one_gpu
echo '__device__ int hook(int) { return 2; }' > hook.hip
echo '__device__ int base() { return 10; }' > base.hip
cat > main.hip <<'H'
__device__ __attribute__((weak)) int hook(int) { return 1; }
__device__ int base();
__global__ void fill(int *p) { p[TID] = base() + hook(TID); }
int main() { printf("%d\n", SUM(fill)); }
H
echo 'int host_only;' | clang -xc -c - -o host.o
# for_devices WORD...: how this flow passes them.
for_devices() { if [ "$flow" = alone ]; then printf -- '-Wl,--offload-linker-arg=%s ' "$@"; else printf -- '-Xoffload-linker %s ' "$@"; fi; }
gives() {
  local words; read -ra words <<<"$2"
  step "$driver, $flow: $2"; link_by "$flow" main.o "${words[@]}" -o app; prints "$1" on_gpu gfx1100 ./app
}
for driver in --no-offload-new-driver --offload-new-driver; do
  gpuxx -fgpu-rdc $driver hook.hip base.hip main.hip
  rm -f libdev.a; llvm-ar rc libdev.a host.o hook.o base.o
  for flow in alone $driver; do
    gives 384 "$(for_devices --whole-archive) libdev.a"
  done
  gives 384 "$(for_devices -L. --whole-archive -ldev --no-whole-archive) libdev.a"
done
flow=alone; gives 352 "$(for_devices -L. -ldev)"
gives 384 "$(for_devices --whole-archive) libdev.a libdev.a"
HELD="a member replaces a weak default only with --whole-archive, and a library that comes twice counts once"
