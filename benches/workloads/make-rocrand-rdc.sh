#!/usr/bin/env bash
# rocRAND with -fgpu-rdc. Run make-rocrand.sh first, for the source and generated headers.
# Makes OUT/rocrand-rdc (fat objects, the link's commands in steps.txt, their times in times.txt)
# and OUT/rocrand-rdc-device (the last architecture's LTO link).
# Usage: make-rocrand-rdc.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1") work=$out/rocrand-build
hip=(hipcc -O3 -fPIC -fgpu-rdc --offload-arch=gfx906 --offload-arch=gfx1030)

mkdir -p "$out/rocrand-rdc"
cd "$out/rocrand-rdc"
printf '%s\0' "$work"/src/library/src/*.cpp | xargs -0 -n1 -P2 "${hip[@]}" -w -I"$work"/{src,obj}/library/include -c
link=("${hip[@]}" --hip-link -shared ./*.o -o librocrand.so)
"${link[@]}" '-###' 2> steps.txt
LLD_REPRODUCE=$work/rdc.tar "${link[@]}" -fproc-stat-report > times.txt
unpack "$work/rdc.tar" "$out/rocrand-rdc-device"
