#!/usr/bin/env bash
# gfx1310 counts registers unlike gfx1250, newer compilers give gfx1250 other flags, and a processor that offld does not
# know links as with lld.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int heavy(int); KERNEL k(int *p) { p[TID] = heavy(p[TID]); }' > kernel.hip
echo 'FUNCTION int heavy(int v) { USE(v110); return v; }' > callee.hip; cat kernel.hip callee.hip > whole.hip
descriptors() { llvm-objcopy --dump-section .rodata=descriptors "$1" copy; od -An -v -j48 -N1 -tu1 descriptors; }
for ARCH in gfx1250 gfx1310; do
  step "the registers of $ARCH"
  for name in kernel callee; do device info $name -mcode-object-version=6; done
  device info whole -mcode-object-version=6 -mllvm -amdgpu-enable-object-linking=false
  silent "$LD" -shared kernel.o callee.o -o out.co; same "$(descriptors out.co)" "$(descriptors whole.o)"
done

set_flags() { printf '%b' "$2" | dd of="$1" bs=1 seek=48 conv=notrunc status=none; }
id_of() { "$LD" bundle -o bundle "$1" && clang-offload-bundler -type=o -list -input=bundle | sed -n 's/.*amdhsa--//p'; }
step "gfx1250 with XNACK marked as on"
ARCH=gfx1250; device native whole -mcode-object-version=6; "$LD" -shared whole.o -o out.co
set_flags out.co '\x49\x07'; same "$(id_of out.co)" gfx1250
set_flags out.co '\xeb\x07'; same "$(id_of out.co)" gfx1250-strict

ARCH=gfx1100
for form in sized info; do
  step "an unknown processor, $form objects"
  for name in kernel callee; do device $form $name; set_flags $name.o '\xfe'; done
  ld.lld -shared kernel.o callee.o -o theirs.co
  warns 'processor 0xfe is unknown' "$LD" -shared kernel.o callee.o -o out.co; has 'kernel k in kernel.o' "$ERR"
  same "$(descriptors out.co) $(figure out.co k vgpr_count)" "$(descriptors theirs.co) $(figure theirs.co k vgpr_count)"
done
step "an unknown processor inside a host link"
device native whole; set_flags whole.o '\xfe'
TARGETS=(-nogpulib --offload-arch=gfx1100); gpuxx -fgpu-rdc --no-offload-new-driver --cuda-host-only whole.hip -o host.o
llvm-objcopy --add-section __CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx1999=whole.o \
  --set-section-flags __CLANG_OFFLOAD_BUNDLE__hip-amdgcn-amd-amdhsa--gfx1999=exclude host.o
silent "$LD" -shared host.o -o lib.so; fatbin lib.so bundle
clang-offload-bundler -type=o -unbundle -input=bundle -output=out.co -targets=hipv4-amdgcn-amd-amdhsa--gfx1999
same "$(descriptors out.co) $(kernels out.co)" "$(descriptors whole.o) k"
HELD="registers equal the compiler's, ids are the runtime's, and an unknown processor's figures stay"
