#!/usr/bin/env bash
# A rocSPARSE-shaped link: the real bundles, each in a host object where clang itself wrote
# the wrapper, the kernel stubs and the registration. There is no other host code.
# Makes OUT/rocsparse (1.3 GB) and OUT/rocsparse-2x (every bundle twice, over 2 GiB).
# Usage: make-rocsparse.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1") work=$out/rocsparse-build
need librocsparse0 libamdhip64-dev clang-22 lld-22 python3
python3 "$ROOT/benches/split_fatbin.py" /usr/lib/x86_64-linux-gnu/librocsparse.so.0 "$work"

cd "$work"
for copy in a b; do
  basename -s .hip ./*.hip | xargs -P2 -I{} clang-22 -c {}.hip -o $copy{}.o -cuid=$copy{} -fPIC -fvisibility=hidden \
    --offload-host-only --no-offload-new-driver -nogpuinc -nogpulib -Xclang -fcuda-include-gpubinary -Xclang {}.hipfb
done
capture "$out/rocsparse" clang++-22 -shared -Wl,-z,relro,-z,now,-soname,librocsparse.so.0 a*.o -lamdhip64 -o out.so

cp -al "$out/rocsparse" "$out/rocsparse-2x"
mv b*.o "$out/rocsparse-2x$work"
cd "$out/rocsparse-2x"
rm -r link-line.txt "$work"
sed -i 's|\(.*/\)a\([0-9]\{3\}\.o\)$|&\n\1b\2|' response.txt
