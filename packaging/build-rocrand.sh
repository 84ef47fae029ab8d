#!/usr/bin/env bash
# Builds rocRAND's own CMake project, unmodified, under `offld run`. Checks that no other linker or bundler ran, and
# that AMD's runtime loads the library on each target. Takes a few minutes.
# Usage: build-rocrand.sh [WORK]     OFFLD names an offld to use, and ROCRAND_SOURCE a source tree
. "$(dirname "$0")/../scripts/common.sh"
need hipcc libamdhip64-dev rocm-device-libs rocm-cmake cmake ninja-build strace
build_offld
work=$(realpath -m "${1:-$TARGET_DIR/rocrand}")
source=$(realpath -m "${ROCRAND_SOURCE:-$work/source}")
targets=(gfx900 gfx1030)
[ -f "$source/CMakeLists.txt" ] || upstream_source trixie rocrand "$source"
rm -rf "$work/build" "$work/programs"; mkdir -p "$work"; cd "$work"

under_offld() {
  XDG_CACHE_HOME=$work/cache strace -f -qq -z --seccomp-bpf -e trace=execve -e signal=none -A -o programs "$OFFLD" run -- "$@"
}
say "building"
CXX=hipcc under_offld cmake -S "$source" -B build -G Ninja -DCMAKE_BUILD_TYPE=Release \
  -DCMAKE_REQUIRE_FIND_PACKAGE_ROCM=ON -DAMDGPU_TARGETS="$(IFS=';'; echo "${targets[*]}")" \
  -DBUILD_HIPRAND=OFF -DBUILD_FILE_REORG_BACKWARD_COMPATIBILITY=OFF
under_offld ninja -C build -j "$(nproc)"

say "the linkers and bundlers that ran"
tools=$(grep -oP 'execve\("\K[^"]*/([^/"]*-)?(ld|lld|ld\.\w+|clang-offload-bundler|clang-linker-wrapper)(-\d+)?(?=")' programs)
sort <<< "$tools" | uniq -c
if grep -vF "$work/cache/offld/" <<< "$tools"; then die "those are not offld"; fi

for target in "${targets[@]}"; do
  say "loading every kernel on $target"
  HIP_ENABLE_DEFERRED_LOADING=0 python3 "$ROOT/tests/gpu-sim/fake_gpu.py" "$target" \
    python3 -c 'import ctypes; ctypes.CDLL("build/library/librocrand.so")'
done
say "rocRAND builds with offld alone, and loads"
