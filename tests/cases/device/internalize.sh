#!/usr/bin/env bash
# --offload-internalize and --offload-export do the same to machine code as to bitcode.
. "$(dirname "$0")/../parts/prelude.sh"
use amdgpu refuses
cat > k.c <<'E2'
#define VISIBLE __attribute__((noinline, visibility("default")))
__attribute__((visibility("default"))) int variable;
VISIBLE void used(volatile int *p) { *p = variable; }
VISIBLE int unused(int v) { return v; }
VISIBLE int api_visible(int v) { return v + 1; }
__attribute__((visibility("hidden"))) int api_hidden(int v) { return v + 2; }
__attribute__((amdgpu_kernel, visibility("protected"))) void kern(int *p) { used(p); }
E2
echo '__attribute__((visibility("default"))) int imported(int); int api_forward(int v) { return imported(v); }' > import.c
exported() { "$LD" -shared "$@" -o out.co || fail "link failed"; llvm-nm -Dj out.co | grep -v __oclc | xargs; }
for form in -fno-lto -flto; do
  step "$form"; gpucc -mcpu=gfx90a $form k.c import.c
  same "$(exported k.o)" "api_visible kern kern.kd unused used variable"
  same "$(exported --offload-internalize=none --offload-export=api_hidden k.o)" \
    "api_hidden api_visible kern kern.kd unused used variable"
  same "$(exported --offload-internalize=all k.o)" "kern kern.kd variable"; lacks 'unused|api' "$(llvm-nm out.co)"
  same "$(exported --offload-internalize=exports --offload-export='api_*' k.o import.o)" \
    "api_forward api_hidden api_visible imported kern kern.kd variable"
  has_kernels out.co kern
  for kind in -shared -r; do
    refuses "$LD" $kind --offload-internalize=all --offload-export='api_*' k.o import.o -o bad.co
    has 'undefined symbol: imported' "$ERR"
  done
done
HELD="none, all and exports leave the same symbols for both forms; only exports allows imports"
