#!/usr/bin/env bash
# LDS in separately compiled code: what only the compiler can place, dynamic LDS, templates, and images with private
# functions of one name.
. "$(dirname "$0")/../parts/prelude.sh"
use device
LLVM23=--llvm-dir=${CLANG23%/bin/*}
echo 'FUNCTION int other(int v) { return 3 * v; }' > other.hip; device bitcode other; device info other

step "the size of static LDS, which object linking would make 0"
echo 'KERNEL k(int *p) { __shared__ volatile int fixed[1234]; fixed[TID] = 1; p[TID] = __builtin_amdgcn_groupstaticsize(); }' > size.hip
device bitcode size
warns 'falling back to full LTO .*size.bc asks for the size' "$LD" -shared "$LLVM23" --offload-lto=unit size.bc other.bc -o out.co
runs out.co k 4936
silent "$LD" -shared "$LLVM23" size.bc other.o -o out.co; runs out.co k 4936

step "a template with LDS in two files"
echo 'template <int N> __global__ void k(int *p) { __shared__ volatile int s[N]; s[TID] = TID; p[TID] = s[31 - TID]; }
      template __global__ void k<32>(int *);' | tee one.hip > two.hip
device bitcode one; device bitcode two
silent "$LD" -shared "$LLVM23" --offload-lto=unit one.bc two.bc -o out.co; runs out.co _Z1kILi32EEvPi '31 - i'

step "kernels that give their dynamic LDS one name"
cat > dynamic.hip <<'H'
extern __shared__ volatile int extra[];
FUNCTION int mirror(int x) { extra[x] = x; return extra[31 - x]; }
KERNEL large(int *p) { __shared__ volatile int own[1000]; own[TID] = 7; extra[TID] = 1; p[TID] = CALL + own[TID]; }
KERNEL small(int *p) { extra[TID] = 1; p[TID] = mirror(TID) + extra[TID]; }
H
sizes() { echo "$(figure out.co large group_segment_fixed_size) $(figure out.co small group_segment_fixed_size)"; }
device info dynamic -DCALL='extra[TID]'; silent "$LD" -shared dynamic.o -o out.co; same "$(sizes)" "4000 0"
runs out.co large 8; runs out.co small 31
step "and share a function that uses it"
device info dynamic -DCALL='mirror(TID)'; silent "$LD" -shared dynamic.o -o out.co; same "$(sizes)" "4000 4000"
runs out.co large '38 - i'; runs out.co small 31
device bitcode dynamic -DCALL='mirror(TID)'
warns 'falling back to full LTO .*dynamic LDS of kernel small' "$LD" -shared "$LLVM23" --offload-lto=unit dynamic.bc other.bc -o out.co
same "$(sizes)" "4000 0"

step "an older kernel, whose dynamic LDS starts where a callee's variable would be"
echo 'FUNCTION int library(int v) { __shared__ volatile int s[32]; s[v] = 7; return s[v]; }' > library.hip; device info library
echo 'FUNCTION int library(int); KERNEL k(int *p) { DECLARATION; own[TID] = TID; p[TID] = library(TID) + own[TID]; }' > old.hip
device sized old -DDECLARATION='extern __shared__ volatile int own[]'
refuses "$LD" -shared old.o library.o -o out.co; has 'library in library.o overlap the dynamic LDS of kernel k in old.o' "$ERR"
device sized old -DDECLARATION='__shared__ volatile int own[32]'
warns 'overlap any dynamic LDS of kernel k' "$LD" -shared old.o library.o -o out.co; runs out.co k 'i + 7'

step "an older function that its own file's kernel reaches only through another file"
echo 'FUNCTION int away(int); FUNCTION int back(int v) { __shared__ volatile int s[32]; s[v] = 7; return s[v]; }
      KERNEL k(int *p) { p[TID] = away(TID); } KERNEL near(int *p) { p[TID] = back(TID); }' > home.hip
echo 'FUNCTION int back(int); FUNCTION int away(int v) { return back(v) + 1; }' > away.hip; device sized home; device sized away
warns 'back in home.o accesses LDS, but was compiled apart from kernel k ' "$LD" -shared home.o away.o -o out.co
lacks 'kernel near' "$ERR"; runs out.co k 8

step "an older function with dynamic LDS, in a file without kernels"
echo 'extern __shared__ volatile int extra[]; FUNCTION int flat(int v) { extra[v] = 1; return extra[0]; }
      FUNCTION void add(float *p) { __atomic_fetch_add(p, 1.0f, __ATOMIC_RELAXED); }' > flat.hip
echo 'FUNCTION int flat(int); FUNCTION void add(float *);
      KERNEL k(int *p) { *p = flat(*p); } KERNEL atomic(float *p) { add(p); }' > caller.hip
for target in gfx803:4 gfx803:5 gfx90a:5 gfx1100:5; do
  for name in flat caller; do ARCH=${target%:*} device sized $name -mcode-object-version="${target#*:}"; done
  warns 'flat in flat.o accesses LDS.* kernel k ' "$LD" -shared caller.o flat.o -o out.co; lacks 'kernel atomic' "$ERR"
done

for linkage in '' inline; do
  step "two images with a private $linkage function of one name"
  helper="$linkage __device__ __attribute__((noinline)) int helper(int v) { __shared__ volatile int s[32];"
  echo "FUNCTION int api(int); $helper s[v] = v + 1; api(v); return s[v]; } KERNEL k(int *p) { p[TID] = helper(TID); }" > a.hip
  echo "$helper s[v] = 7; return s[v]; } FUNCTION int api(int v) { return helper(v); }" > b.hip
  for name in a b; do
    device info $name; silent "$LD" -r --offload-internalize=exports --offload-export=api $name.o -o image_$name.o
  done
  silent "$LD" -shared image_a.o image_b.o -o out.co; runs out.co k 'i + 1'
done

step "named barriers"
cat > barrier.hip <<'H'
KERNEL k() { __shared__ __amdgpu_named_workgroup_barrier_t barrier; __builtin_amdgcn_s_barrier_init(&barrier, 32); }
H
ARCH=gfx1250; for name in barrier other; do device bitcode $name -mcode-object-version=6; done
warns 'falling back to full LTO .*barrier.bc has named barriers' "$LD" -shared "$LLVM23" --offload-lto=unit barrier.bc other.bc -o out.co
same "$(kernels out.co)" k
HELD="LDS never overlaps without a message, and bitcode falls back to full LTO where that is needed"
