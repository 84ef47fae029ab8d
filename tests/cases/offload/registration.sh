#!/usr/bin/env bash
# Our registration code makes the calls that clang's own constructor makes, for both layouts of entries.
. "$(dirname "$0")/../parts/prelude.sh"
use hip traced_runtime offload; one_target
cat > all.hip <<'E'
template <class T, int D, int M> struct __attribute__((device_builtin_texture_type)) texture { long x; };
template <class T, int D> struct __attribute__((device_builtin_surface_type)) surface { long x; };
texture<float, 2, 1> tex; surface<void, 3> surf;
__attribute__((managed)) int shared_count = 3;
__attribute__((constant)) int table[4];
__device__ short plain;
extern "C" __global__ void visible(int *p) { *p = shared_count + table[1] + plain; }
static __global__ void hidden(int *p) { *p = 2; }
static struct Early { Early() { hidden<<<1, 1>>>(0); } } early;
int main() { return shared_count != 3; }
E
step "the old driver, as the model"
hipc "${OLD[@]}" all.hip; linkxx all.o "${TRACE[@]}" -o app; ./app > model
has 'texture tex 2 1 0' "$(cat model)"; has 'managed shared_count 4 3 1' "$(cat model)"
for compiler in clang-19 clang-22; do
  for kind in -pie -no-pie; do
    step "the new driver of $compiler, $kind"
    HIPCXX=$compiler hipc "${NEW[@]}" -ffunction-sections -fdata-sections all.hip
    linkxx "$kind" all.o "${TRACE[@]}" -Wl,--gc-sections -o app; ./app > got || fail "status $?"
    same "$(sort got)" "$(sort model)"; same "$(sed -n '1p;$p' got | xargs)" "bundle unregister"
    same "$(tail -n 2 got | head -n 1)" launch
  done
done
step "both drivers in one link share one bundle"
echo 'extern "C" __global__ void other() {}' > other.hip; hipc "${OLD[@]}" other.hip
linkxx all.o other.o "${TRACE[@]}" -o app; same "$(./app | sort)" "$({ cat model; echo 'kernel other -1 0'; } | sort)"
HELD="kernels, variables, managed variables, textures and surfaces are registered once, before user constructors"
