#!/usr/bin/env bash
# What HIP's device links have, OpenMP's have too.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
make_program -fopenmp --offload-arch=gfx1100,gfx90a -g
cached() { link_alone "${PROGRAM[@]}" -Wl,--offload-cache-dir=kept "$@"; }
step "the cache answers a second link, with no generator"
cached -o first
strace -fqq -e trace=execve,openat -o started clang --ld-path="$LD" "${RUNTIME[@]}" "${PROGRAM[@]}" "${HOST_RUNTIME[@]}" \
  -Wl,--offload-cache-dir=kept,--threads=1 -o second
lacks 'openat.*LLVMgold' "$(cat started)"; cmp first second
step "inspect and extract"
has 'gfx90a' "$("$LD" inspect first)"; image first gfx1100
has 'Flags:.*gfx1100' "$(llvm-readelf -h first.co)"; has debug_info "$(llvm-readelf -S first.co)"
step "stripping"
cached -Wl,--offload-strip-debug -o stripped; image stripped gfx1100; lacks debug_info "$(llvm-readelf -S stripped.co)"
cached -Wl,--offload-debug-dir=debug -o split; image split gfx1100; lacks debug_info "$(llvm-readelf -S split.co)"
has debug_info "$(llvm-readelf -S debug/gfx1100-*.co)"; prints "$RIGHT_ON_GPU" on_gfx1100 ./split
step "--offload-compress changes nothing, and says so once"
said=$(cached -Wl,--offload-compress,--fatal-warnings -o plain 2>&1)
same "$(grep -c 'offload-compress leaves OpenMP' <<<"$said")" 1; cmp first plain
step "images that are linked already"
"$LD" -r "${RUNTIME[@]}" "${PROGRAM[@]}" --offload-cache-dir=kept -o sealed.o
has 'offload-compress leaves OpenMP' "$(link_alone sealed.o -Wl,--offload-compress -o app 2>&1)"
has 'linked already' "$(link_alone sealed.o -Wl,--offload-arch=gfx1100 -o app 2>&1)"
step "--dependency-file names only files that last"
cat > build.ninja <<N
rule link
  command = clang -O2 ${ON_GPU[*]} ${RUNTIME[*]} \$in -Wl,--dependency-file=app.d,--offload-cache-dir=kept -o \$out
  depfile = app.d
build app: link ${PROGRAM[*]}
N
in_build ninja > /dev/null; has libompdevice.a "$(cat app.d)"; has 'no work to do' "$(in_build ninja)"
step "--offload-lto=split"
succeeds cached -Wl,--offload-lto=split,--offload-partitions=2,--offload-arch=gfx1100 -o parts
lacks 'falling back' "$ERR"; prints "$RIGHT_ON_GPU" on_gfx1100 ./parts
step "--offload-kpack-dir"
has 'kpack-dir leaves OpenMP' "$(cached -Wl,--offload-kpack-dir=packs -o packed 2>&1)"; cmp first packed
step "--offload-lto=unit falls back"
has 'falling back to full LTO' "$(cached -Wl,--offload-lto=unit,--offload-arch=gfx1100 -o unit 2>&1)"

step "the host as a device"
make_program "${ON_CPU[@]}" -g
link_alone "${PROGRAM[@]}" -Wl,--offload-strip-debug,--offload-arch=gfx1100 -o app; prints "$RIGHT_ON_CPU" on_cpu ./app
image app x86_64; lacks debug_info "$(llvm-readelf -S app.co)"
link_alone "${PROGRAM[@]}" -Wl,--offload-debug-dir=debug,--offload-build-id -o app; prints "$RIGHT_ON_CPU" on_cpu ./app
image app x86_64; lacks debug_info "$(llvm-readelf -S app.co)"; has debug_info "$(llvm-readelf -S debug/x86_64-*)"
has 'Build ID' "$(llvm-readelf -n app.co)"
HELD="the cache, stripping, the tools and the dependency file work"
