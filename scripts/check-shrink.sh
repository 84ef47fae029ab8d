#!/usr/bin/env bash
# Shrinks copies of real libraries, loads them on AMD's runtime, and prints the rows of the table in docs/shrinking.md.
# It needs 3 GB of disk. Usage: check-shrink.sh [debian] [newest]     (both by default)
. "$(dirname "$0")/common.sh"
build_offld
export PATH=$LLVM_BIN:$PATH AMD_COMGR_CACHE=0 HIP_ENABLE_DEFERRED_LOADING=0
simulator=$ROOT/tests/gpu-sim
work=$(mktemp -d); trap 'rm -rf "$work"' EXIT
cd "$work"

megabytes() { du -sb --apparent-size "$1" | awk '{ printf "%.1f", $1 / 1e6 }'; }

# row NAME INPUT OUTPUT MOST_MEGABYTES OPTION...
row() {
  /usr/bin/time -f %M -o peak "$OFFLD" shrink "$2" -o "$3" "${@:5}" >&2
  local peak=$(($(cat peak) / 1024)) after
  after=$(megabytes "$3")
  echo "| $1 | ${*:5} | $(megabytes "$2") | $after | $peak |"
  [ $peak -le 512 ] || die "$1 took $peak MiB"
  awk "BEGIN { exit !($after <= $4) }" || die "$1 is over $4 MB"
}

# HIP 6.3 stands in for Debian 12's HIP 5.2, which reads no compressed bundle.
loads_on_hip_6() {
  mkdir -p alias; ln -sf "$HIP_PREFIX/lib/libamdhip64.so.6" alias/libamdhip64.so.5
  LD_LIBRARY_PATH=$work/alias:$HIP_PREFIX/lib python3 "$simulator/fake_gpu.py" gfx1030 \
    python3 -c "import ctypes; ctypes.CDLL('$work/$1')"
}

debian() {
  need librocsparse0 patchelf time
  local library=/usr/lib/x86_64-linux-gnu/librocsparse.so.0.1 result
  row "Debian 12's rocSPARSE" $library compressed.so 145
  row "Debian 12's rocSPARSE" $library stripped.so 35 --offload-strip-debug
  for result in stripped.so compressed.so; do
    say "$result loads, also after strip and patchelf"
    loads_on_hip_6 $result
    strip $result
    patchelf --set-rpath "$(printf '/some/long/folder%d:' {1..300})" $result
    loads_on_hip_6 $result
    rm $result
  done
}

on_hip_7() { python3 "$simulator/fake_gpu.py" --loader="$ON_NEWEST" gfx1100 "$@"; }

newest() {
  "$ROOT/scripts/newest.sh" librocsparse1 librocblas5
  local libraries=$NEWEST/usr/lib/x86_64-linux-gnu name
  mkdir rocSPARSE rocBLAS
  cp -a "$libraries"/librocsparse.so.1* rocSPARSE
  cp -a "$libraries"/librocblas.so.5* "$libraries/rocblas" rocBLAS
  for name in rocSPARSE rocBLAS; do
    row "ROCm 7.2's $name" $name $name.small "$(megabytes $name) / 4" --offload-strip-debug --offload-arch=gfx1100
  done

  # The first argument is a library. Its function rocblas_initialize loads all of Tensile's files for the device.
  cc -o load -x c - <<'C'
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
  void *library = dlopen(arguments[1], RTLD_NOW);
  if (!library) return puts(dlerror());
  void (*initialize)(void) = dlsym(library, "rocblas_initialize");
  if (initialize) initialize();
  int (*load_module)(void **, const char *) = dlsym(library, "hipModuleLoad");
  for (int index = 2; index < count; index++) {
    void *module;
    if (load_module(&module, arguments[index])) return printf("%s does not load\n", arguments[index]), 1;
  }
  printf("%s and %d code objects load\n", arguments[1], count - 2);
}
C
  say "they load on HIP 7.2"
  on_hip_7 ./load "$work/rocSPARSE.small/librocsparse.so.1" >&2
  local tensile=("$work"/rocBLAS.small/rocblas/*/library)
  ROCBLAS_TENSILE_LIBPATH=${tensile[0]} on_hip_7 ./load "$work/rocBLAS.small/librocblas.so.5" "${tensile[0]}"/*.@(co|hsaco) >&2
}

[ $# -gt 0 ] || set -- debian newest
echo "| Input | Options | MB before | MB after | Peak MiB |"
for part; do
  case $part in
    debian | newest) $part ;;
    *) die "usage: check-shrink.sh [debian] [newest]" ;;
  esac
done
