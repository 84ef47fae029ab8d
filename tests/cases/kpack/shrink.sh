#!/usr/bin/env bash
# `offld shrink` gives finished files from any linker the kpack form, and build ids.
. "$(dirname "$0")/../parts/prelude.sh"
use kpack
TARGETS=(-nogpulib "--offload-arch=gfx900,gfx1100")
three_units; gpuxx -g u1.hip main.hip; gpuxx --offload-compress u2.hip; gpuxx u3.hip
shrink() { "$LD" shrink "$@" > table || fail "shrink failed"; }
long_rpath() { patchelf --set-rpath "$(printf '/some/long/folder%d:' {1..300})" "$1"; }
clang++ -shared u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,-soname,libk.so -o libk.so
clang++ main.o libk.so "${HIP_RT[@]}" -Wl,-rpath,"$T/lib" -o user; mkdir lib

for linker in ld.bfd ld.lld "$LD"; do
  step "a library from $linker"; rm -rf lib/.kpack
  clang++ --ld-path="$linker" -shared u1.o u2.o u3.o "${HIP_RT[@]}" -Wl,--build-id,-soname,libk.so -o libk.so
  shrink libk.so -o lib/libk.so --offload-kpack-dir=lib/.kpack; cp lib/libk.so small.so
  prints "libk.so .kpack/libk.so_@GFXARCH@.kpack" marker small.so; has_no_device_code small.so
  for file in libk.so lib/libk.so; do rm -rf "$file.d"; "$LD" extract $file -o "$file.d" > /dev/null; done; diff -r libk.so.d lib/libk.so.d
  for tool in strip long_rpath; do
    step "$linker, then $tool"; silent $tool lib/libk.so; prints "496 992 1488" with_reader gfx1100 ./user
  done
done
step "the archives are those of a link"; cp -r lib/.kpack shrunk
"$LD" -shared u1.o u2.o u3.o --offload-kpack-dir=lib/.kpack -o lib/libk.so; diff -r shrunk lib/.kpack

step "a program at a fixed address"; clang++ -no-pie main.o u1.o u2.o u3.o "${HIP_RT[@]}" -o fixed
shrink --in-place fixed --offload-kpack-dir=k; prints "496 992 1488" with_reader gfx1100 ./fixed

step "a folder whose libraries share archives"; mkdir tree
for n in 1 2 3; do clang++ -shared u$n.o "${HIP_RT[@]}" -o tree/lib$n.so; done
clang++ main.o -Ltree -l1 -l2 -l3 "${HIP_RT[@]}" -Wl,-rpath,"$T/tree" -o app
options=(--offload-kpack-dir=tree/.kpack --offload-kpack-name=units --offload-build-id --offload-debug-dir=debug)
cp -r tree old; shrink --dry-run tree "${options[@]}"; diff -r old tree; mv table planned
shrink --in-place tree "${options[@]}"; diff planned table
prints "units_gfx1100.kpack units_gfx900.kpack" files_in tree/.kpack
prints "496 992 1488" with_reader gfx1100 ./app
has 'units_gfx900.kpack' "$("$LD" inspect tree)"
step "its debug files"; "$LD" extract tree/lib1.so -o shipped > /dev/null
address=$(llvm-nm -D shipped/gfx900.co | awk '$3 == "k1" { print "0x" $1 }')
has 'u1.hip:[12]:' "$(DEBUGINFOD_URLS='' llvm-symbolizer --debug-file-directory=debug --obj=shipped/gfx900.co "$address")"
step "a second run changes nothing"; cp -r tree once; shrink --in-place tree "${options[@]}"; diff -r once tree
step "a later run removes the archives of other targets"; shrink --in-place tree --offload-arch=gfx1100
prints units_gfx1100.kpack files_in tree/.kpack

step "build ids alone"; clang++ main.o u1.o u2.o u3.o "${HIP_RT[@]}" -o plain
for _ in 1 2; do rm -rf before; cp -r debug before; shrink --in-place plain --offload-build-id --offload-debug-dir=debug; done
diff -r before debug; prints "496 992 1488" on_gpu gfx1100 ./plain

step "if the archives cannot be written, the file stays"; cp libk.so kept.so
rejects 'cannot (create|find) u1.o/k' "$LD" shrink --in-place libk.so --offload-kpack-dir=u1.o/k; cmp libk.so kept.so
HELD="kernels run from the archives, also after strip and patchelf"
