#!/usr/bin/env bash
# Code objects get build ids, and llvm-symbolizer and debuginfod find their debug files by them.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
export DEBUGINFOD_URLS='' DEBUGINFOD_CACHE_PATH=$T/client
TARGETS=(-nogpulib "--offload-arch=gfx900,gfx1100")
three_units; gpuxx main.hip; gpuxx -g u1.hip; gpuxx -g -Xoffload-linker --build-id=md5 u2.hip; gpuxx -g -fgpu-rdc u3.hip
build() { linkxx main.o u1.o u2.o u3.o "${HIP_RT[@]}" "${@:2}" -o "$1"; "$LD" extract "$1" -o "$1.d" > /dev/null; }
id_of() { llvm-readelf -n "$1" | sed -n 's/.*Build ID: //p'; }
address_of() { llvm-nm -D "$1" | awk '$3 ~ /^k[123]$/ { print "0x" $1 }'; }

step "without the option, only the code objects that have an id are filed"; build old -Wl,--offload-debug-dir=few
own=$(id_of old.d/1-gfx900.co); same "$(find few/.build-id -type f | wc -l)" 2
has debug_info "$(strings "few/.build-id/${own:0:2}/${own:2}.debug")"
step "ids"; build app -Wl,--offload-build-id,--offload-debug-dir=debug
prints "496 992 1488" on_gpu gfx1100 ./app
prints "$own" id_of app.d/1-gfx900.co
same "$(for path in app.d/[02]-*; do id_of "$path"; done | sort -u | grep -cE '^[0-9a-f]{40}$')" 4
linkxx main.o u1.o u2.o u3.o "${NEW_HIP_RT[@]}" -Wl,--offload-build-id,--offload-strip-debug -o new
prints "496 992 1488" on_new_gpu gfx1100 ./new
step "no address moves"
for tool in "llvm-nm" "llvm-readelf -x .text -x .rodata -x .dynsym -x .dynamic -x .note"; do
  same "$($tool app.d/0-gfx1100.co)" "$($tool old.d/0-gfx1100.co)"
done
step "the id does not depend on stripping"; build whole -Wl,--offload-build-id
prints "496 992 1488" on_gpu gfx1100 ./whole
for n in 0 1 2; do
  shipped=app.d/$n-gfx1100.co; id=$(id_of $shipped)
  cmp whole.d/$n-gfx1100.co "debug/.build-id/${id:0:2}/${id:2}.debug"
  same "$(llvm-readelf -aW $shipped 2>&1 > /dev/null)" ""; lacks debug_info "$(strings $shipped)"
  for symbolizer in llvm-symbolizer llvm-symbolizer-19; do
    step "$symbolizer, $shipped"
    has "u$((n + 1)).hip:[12]:" "$($symbolizer --debug-file-directory=debug --obj=$shipped "$(address_of $shipped)")"
  done
done

step "a code object that is stripped already does not displace its debug file"; cp -r debug before
"$LD" -r u1.o --offload-build-id --offload-debug-dir=debug -o stripped.o
"$LD" -shared stripped.o --offload-build-id --offload-debug-dir=debug -o stripped.so; diff -r before debug

step "a device link by itself"
clang -c --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -x cl - -o kernel.o <<<'kernel void k(void) {}'
"$LD" -shared kernel.o --offload-build-id -o kernel.co; has '^[0-9a-f]{40}$' "$(id_of kernel.co)"

step "debuginfod"
id=$(id_of app.d/0-gfx1100.co)
# It cannot be told to listen on loopback alone, so it gets a network of its own.
cat > serve.sh <<'S'
ip link set lo up
debuginfod -F -p 8002 -d :memory: debug 2> server.log & trap 'kill $!' EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002
for _ in $(seq 300); do debuginfod-find debuginfo "$1" > fetched 2> /dev/null && break; rm -rf client; sleep 0.1; done
S
unshare --user --map-root-user --net sh serve.sh "$id"
cmp "$(cat fetched)" whole.d/0-gfx1100.co
HELD="source lines are found from the shipped code objects alone"
