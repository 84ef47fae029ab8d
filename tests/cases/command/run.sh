#!/usr/bin/env bash
# Under `offld run`, compilers start no other linker, bundler or wrapper.
. "$(dirname "$0")/../parts/prelude.sh"
use refuses hip rdc loader
export XDG_CACHE_HOME=$T/cache
echo 'int probe(void) { return 42; }' > plain.c
printf '#include <hip/hip_runtime.h>\n__global__ void k(int *p) { *p = 1; }\nextern "C" int probe() { return 42; }\n' > real.hip
only_offld() {
  step "$*"
  strace -f -qq -z -e trace=execve -o ran "$LD" run -- "$@"
  tools=$(grep -oP 'execve\("\K[^"]*/([^/"]*-)?(ld|lld|ld\.\w+|clang-offload-bundler|clang-linker-wrapper)(-\d+)?(?=")' ran)
  lacks . "$(grep -v "^$T/cache/" <<< "$tools")"
}
for compiler in gcc 'gcc -fuse-ld=bfd' clang 'clang -fuse-ld=lld'; do
  read -ra words <<< "$compiler"
  only_offld "${words[@]}" -shared -fPIC plain.c -o plain.so; prints 42 ./load ./plain.so
done
only_offld hipcc --offload-arch=gfx90a -shared -fPIC real.hip -o real.so; prints 42 ./load ./real.so
for driver in --no-offload-new-driver --offload-new-driver; do
  only_offld clang++ $driver -fgpu-rdc --hip-link -no-hip-rt -nogpuinc -include hip.h "${GPU[@]}" -O1 main.hip dev.hip "${RT[@]}" -o app
  prints $'kmain\nklib' ./app; bundled kmain
done

step "the command's status and arguments"
status=0; "$LD" run sh -c 'exit $1' - 7 || status=$?; same $status 7
refuses "$LD" run -- no-such-command; has 'cannot run no-such-command' "$ERR"
step "a user without a home"
has "^$T/offld-" "$(env -u XDG_CACHE_HOME HOME=/nonexistent "$LD" run -- sh -c 'command -v ld.lld')"
HELD="gcc, clang with both offload drivers, and hipcc use offld for every link step"
