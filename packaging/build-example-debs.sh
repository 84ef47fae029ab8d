#!/usr/bin/env bash
# Builds the Debian packages of debian-example/ with debhelper and offld, and checks what they hold.
# Usage: build-example-debs.sh [OUT]     OFFLD names the linker (default: a fresh release build)
. "$(dirname "$0")/../scripts/common.sh"
need debhelper hipcc libamdhip64-dev rocm-device-libs libmsgpack-dev libzstd-dev
build_offld
out=$(realpath -m "${1:-$TARGET_DIR/debian-example}")
work=$(mktemp -d); trap 'rm -rf "$work"' EXIT
cd "$work"
unset OFFLD_FLAGS
export DEBUGINFOD_URLS=''
targets=(gfx906 gfx1100)
libraries=usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)

say "building"
"$OFFLD" shims shims > /dev/null
cp -r "$ROOT/packaging/debian-example" source
# offld is not installed as a package here, so the shims are named, and the build dependencies are not checked.
(cd source && COMPILER_PATH=$work/shims dpkg-buildpackage --build=binary --no-sign --no-check-builddeps >&2)
linked_by_offld source/libscale.so.0 >&2

say "checking"
expect() { [ "$2" = "$3" ] || die "$1: got '$2', want '$3'"; }
files_of() { dpkg-deb --fsys-tarfile "$1"_*.deb | tar -t | grep -v '/$\|/share/doc/' | cut -c3- | sort | xargs; }
debug_file_of() { "$LLVM_BIN/llvm-readelf" -n "$1" | sed -n 's|.*Build ID: \(..\)\(.*\)|usr/lib/debug/.build-id/\1/\2.debug|p'; }
unpack() { dpkg-deb --extract "$1"_*.deb root; }
library=root/$libraries/libscale.so.0

expect "the library's package" "$(files_of libscale0)" "$libraries/libscale.so.0"
unpack libscale0
if grep -q 'amdhsa\.kernels\|CCOB\|\.debug_info' "$library"; then die "the library has device code or debug information"; fi
for target in "${targets[@]}"; do
  expect "the package for $target" "$(files_of "libscale0-$target")" "$libraries/.kpack/libscale0_$target.kpack"
done

say "running, with only the package for gfx1100"
unpack libscale0-gfx1100
"$LLVM_BIN/clang" -shared -fPIC "$ROOT/tests/gpu-sim/kpack_reader.c" -lmsgpackc -lzstd -o reader.so
"$LLVM_BIN/clang" -x c - -x none "$library" -o app <<'C'
#include <stdio.h>
int scale(int *, unsigned, int);
int main(void) {
  int values[] = {1, 2, 3}, status = scale(values, 3, 7);
  printf("%d: %d %d %d\n", status, values[0], values[1], values[2]);
}
C
# Debian 12's HIP cannot run kernels on the simulated driver, so a later one stands in under its name.
mkdir runtime; ln -s "$HIP_PREFIX/lib/libamdhip64.so.6" runtime/libamdhip64.so.5
# shellcheck disable=SC2016
result=$(KPACK_DEVICE=gfx1100 LD_LIBRARY_PATH=$work/runtime:$work/root/$libraries:$HIP_PREFIX/lib \
  python3 "$ROOT/tests/gpu-sim/fake_gpu.py" gfx1100 sh -c 'LD_PRELOAD="$LD_PRELOAD $PWD/reader.so" exec ./app')
expect "the kernel's result" "$result" "0: 7 14 21"

say "finding source lines"
unpack libscale0-gfx906; unpack libscale0-dbg
"$OFFLD" extract "$library" -o shipped > /dev/null
expect "the debug package" "$(files_of libscale0-dbg)" \
  "$(for file in "$library" shipped/*; do debug_file_of "$file"; done | sort | xargs)"
for target in "${targets[@]}"; do
  code_object=shipped/$target.co
  if grep -q '\.debug_info' "$code_object"; then die "$code_object is not stripped"; fi
  # The last instruction: clang gives the first one no line.
  address=$(($("$LLVM_BIN/llvm-nm" -DS "$code_object" | awk '$4 == "scale_kernel" { print "0x" $1 " + 0x" $2 " - 4" }')))
  "$LLVM_BIN/llvm-symbolizer" --debug-file-directory=root/usr/lib/debug --obj="$code_object" "$address" |
    grep 'scale\.hip:5:' >&2 || die "no source line for $target"
done

mkdir -p "$out"
for package in *.deb; do cp "$package" "$out"; echo "$out/$package"; done
