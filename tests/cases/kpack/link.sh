#!/usr/bin/env bash
# A link writes the kpack form: archives for each target, and an ordinary ELF file that holds only a marker.
. "$(dirname "$0")/../parts/prelude.sh"
use kpack
TARGETS=(-nogpulib "--offload-arch=gfx90a:xnack-,gfx1100")
three_units; gpuxx -g u1.hip main.hip; gpuxx --offload-compress u2.hip; gpuxx u3.hip
build() { linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" "${@:2}" -o "$1"; }
build whole; "$LD" extract whole -o whole.d > /dev/null
mkdir bin

step "a program"; build bin/app -Wl,--offload-kpack-dir=share/.kpack
prints "app_gfx1100.kpack app_gfx90a:xnack-.kpack" files_in share/.kpack
prints "app ../share/.kpack/app_@GFXARCH@.kpack" marker bin/app
prints "1 app gfx1100 ['gfx1100'] app#0 app#1 app#2" table share/.kpack/app_gfx1100.kpack \
  "*[table[key] for key in ('format_version', 'group_name', 'gfx_arch_family', 'gfx_arches')], *table['toc']"
has_no_device_code bin/app; lacks '\.hip_fatbin' "$(llvm-readelf -SW bin/app)"
prints "496 992 1488" with_reader gfx1100 bin/app
step "a device with features finds the archive for some of them"
HIP_ENABLE_DEFERRED_LOADING=0 with_reader gfx90a:sramecc+:xnack- bin/app > /dev/null 2> said || true
lacks 'kpack reader' "$(cat said)"

step "extract and inspect follow the marker"
"$LD" extract bin/app -o app.d > /dev/null; diff -r app.d whole.d
has 'in 3 kpack modules' "$("$LD" inspect bin/app)"
step "and read an archive"
"$LD" extract share/.kpack/app_gfx1100.kpack -o one.d > /dev/null
prints "0-gfx1100.co 1-gfx1100.co 2-gfx1100.co" files_in one.d; cmp one.d/1-gfx1100.co whole.d/1-gfx1100.co
"$LD" inspect --json share/.kpack/app_gfx1100.kpack > report
prints "1 kpack zstd app#1 k1 k2 k3" py "
import json
report = json.load(open('report'))
print(report['version'], *map(report['bundles'][1].get, ['form', 'compression', 'key']), *sorted(k['name'] for k in report['kernels']))"
step "a copy without its archives"; cp bin/app alone; warns 'no kpack archive has the device code for 3 of its 3' "$LD" inspect alone

step "the result does not depend on threads"
cp -r share before; cp bin/app first; rm -r share; build bin/app -Wl,--offload-kpack-dir=share/.kpack,--threads=1
cmp first bin/app; diff -r share before

step "a fixed address, RELR and collected sections"
for flags in -no-pie -Wl,-z,pack-relative-relocs,--gc-sections,--icf=all,-s; do
  build "app$flags" "$flags" -Wl,--offload-kpack-dir=.; prints "496 992 1488" with_reader gfx1100 "./app$flags"
done

step "the other options still apply, and a target that goes leaves no archive"
build bin/app -Wl,--offload-kpack-dir=share/.kpack,--offload-arch=gfx1100,--offload-debug-dir=debug,--no-offload-compress
prints app_gfx1100.kpack files_in share/.kpack
prints none table share/.kpack/app_gfx1100.kpack "table['compression_scheme']"
lacks debug_info "$(strings share/.kpack/app_gfx1100.kpack)"; has debug_info "$(strings debug/*.co)"
prints "496 992 1488" with_reader gfx1100 bin/app

step "a library, with search paths for where it is installed"
paths=(--offload-kpack-search-path={/nowhere/all.kpack,gpu/@GFXARCH@/units.kpack})
linkxx -shared u1.o u2.o u3.o "${HIP_RT[@]}" "${paths[@]/#/-Wl,}" -o whole.so \
  -Wl,--offload-kpack-dir=staged,--offload-kpack-name=units,--build-id,-soname,libk.so
prints "units /nowhere/all.kpack gpu/@GFXARCH@/units.kpack" marker whole.so
install -D staged/units_gfx1100.kpack gpu/gfx1100/units.kpack
linkxx main.o whole.so "${HIP_RT[@]}" -Wl,-rpath,"$T" -o user
has 'gfx1100 +3 ' "$("$LD" inspect whole.so)"
long_rpath() { patchelf --set-rpath "$(printf '/some/long/folder%d:' {1..300})" "$1"; }
strip_and_patchelf() { strip "$1"; long_rpath "$1"; }
for tool in strip llvm-strip eu-strip long_rpath strip_and_patchelf; do
  step "$tool"; cp whole.so libk.so; silent $tool libk.so; prints "496 992 1488" with_reader gfx1100 ./user
done
HELD="kernels run from the archives, also after strip and patchelf, and the tools read both files"
