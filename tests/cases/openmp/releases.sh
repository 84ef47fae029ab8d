#!/usr/bin/env bash
# Clang 19 and 23 link too. Releases that do not fit, and missing runtimes, are errors with a remedy.
# shellcheck disable=SC2030,SC2031 # Each release has its settings in a subshell.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
step "clang 19, gfx1100: the runtime is a host archive"
(
  OMPCC=clang-19 OMPLIB=$OPENMP/19/lib RUNTIME=(-L"$OPENMP/19/lib")
  make_program "${ON_GPU[@]}"; cp used.o used_19.o; cp offset.o offset_19.o
  omp_link "${ON_GPU[@]}" "${PROGRAM[@]}" -o app; prints "$RIGHT_ON_GPU" on_gfx1100 ./app
  link_alone "${PROGRAM[@]}" -Wl,--offload-gc -o app; prints "$RIGHT_ON_GPU" on_gfx1100 ./app
  step "clang 19, the host as a device"
  make_program "${ON_CPU[@]}"; cp used.o used_on_cpu_19.o
  omp_link "${ON_CPU[@]}" "${PROGRAM[@]}" -o app; prints "$RIGHT_ON_CPU" on_cpu ./app
)
step "a later host runtime takes its code"
link_alone "${PROGRAM[@]}" -o app; prints "$RIGHT_ON_CPU" on_cpu ./app

step "clang 23, gfx1100: no package has its device runtime, so this is what one thread needs of it"
(
  OMPCC=$NEWEST/usr/lib/llvm-23/bin/clang RUNTIME=()
  "$OMPCC" --target=amdgcn-amd-amdhsa -nogpulib -flto -O2 -x c -c - -o runtime.o <<'C'
int __kmpc_target_init(void *kernel, void *launch) { return __builtin_amdgcn_workitem_id_x() ? 0 : -1; }
void __kmpc_target_deinit(void) {}
C
  mkdir of_23; llvm-ar rcS of_23/libompdevice.a runtime.o
  echo 'int printf(const char *, ...), total(int); int main(void) { printf("%d\n", total(2)); }' > one.c
  ompc "${ON_GPU[@]}" -mllvm -openmp-opt-disable one.c used.c scale.c offset.c
  omp_link "${ON_GPU[@]}" one.o used.o scale.o offset.o -Xoffload-linker -Lof_23 -Wl,--allow-shlib-undefined \
    -Xoffload-linker -plugin-opt=-openmp-opt-disable -o app
  prints 1006 timeout 120 python3 "$SIM/fake_gpu.py" --loader="$ON_NEWEST:$NEWEST/usr/lib/llvm-23/lib" gfx1100 ./app
)
step "clang 23, the host as a device"
(
  OMPCC=$NEWEST/usr/lib/llvm-23/bin/clang
  make_program "${ON_CPU[@]}"
  omp_link "${ON_CPU[@]}" "${PROGRAM[@]}" -Wl,--allow-shlib-undefined -o app
  read -ra loader <<<"$ON_NEWEST:$NEWEST/usr/lib/llvm-23/lib"; prints "$RIGHT_ON_CPU" "${loader[@]}" ./app
)
refused() { refuses clang --ld-path="$LD" "$@" -o none; }
step "an earlier host runtime does not"
refused "${PROGRAM[@]}" "${HOST_RUNTIME[@]}"; has 'main\.o: .*LLVM 23, too new for .*libomptarget.* of LLVM 22' "$ERR"

step "objects of two releases"
make_program "${ON_CPU[@]}"
refused main.o scale.o offset.o used_on_cpu_19.o "${HOST_RUNTIME[@]}"; has 'used_on_cpu_19\.o: .*another release.*main\.o' "$ERR"
make_program "${ON_GPU[@]}"
refused "${RUNTIME[@]}" main.o scale.o offset_19.o used.o "${HOST_RUNTIME[@]}"
has 'offset_19\.o: .*LLVM 19.*main\.o from LLVM 22' "$ERR"; has 'same release' "$ERR"
step "the device runtime of another release"
refused "${PROGRAM[@]}" "$OPENMP/19/lib/libomptarget.devicertl.a" "${HOST_RUNTIME[@]}"
has 'main\.o: .*LLVM 22.*devicertl.* from LLVM 19' "$ERR"
step "no device runtime"
refused "${PROGRAM[@]}" "${HOST_RUNTIME[@]}"; has 'libompdevice\.a.*lib/amdgcn-amd-amdhsa' "$ERR"
refuses in_build clang "${ON_GPU[@]}" "${PROGRAM[@]}" -o none; has 'main\.o: .*no libompdevice\.a' "$ERR"
step "no host runtime"
refused "${RUNTIME[@]}" "${PROGRAM[@]}"; has 'link with -lomp -lomptarget' "$ERR"

step "the toolchain's libraries are found, and loaded by need"
cat > calls.c <<'C'
int printf(const char *, ...);
#pragma omp declare target
int from_c(void), from_m(void), _FortranAExample(void), from_builtins(void);
#pragma omp end declare target
int main(void) {
  int x = 0;
#pragma omp target map(x)
#ifdef __AMDGCN__
  x = from_c() + from_m() + _FortranAExample() + from_builtins();
#else
  x = -1;
#endif
  printf("%d\n", x);
}
C
ompc "${ON_GPU[@]}" calls.c
refused "${RUNTIME[@]}" calls.o "${HOST_RUNTIME[@]}"; has 'libflang_rt\.runtime\.a' "$ERR"
mkdir -p llvm/lib/{,clang/22/lib/}amdgcn-amd-amdhsa
ln -s "$LLVM_BIN/../lib/LLVMgold.so" llvm/lib; cp "$OPENMP"/22/lib/amdgcn-amd-amdhsa/* llvm/lib/amdgcn-amd-amdhsa
device_library() {
  echo "int $3(void) { return $4; }" | clang --target=amdgcn-amd-amdhsa -nogpulib -flto -O2 -x c -c - -o member.o
  llvm-ar rc "llvm/lib/$1/amdgcn-amd-amdhsa/$2" member.o
}
device_library . libc.a from_c 1; device_library . libm.a from_m 20
device_library clang/22/lib libflang_rt.runtime.a _FortranAExample 300
device_library clang/22/lib libclang_rt.builtins.a from_builtins 4000
link calls.o -Wl,--llvm-dir=llvm "${HOST_RUNTIME[@]}" -o app; prints 4321 on_gfx1100 ./app
in_build clang "${ON_GPU[@]}" calls.o -Xoffload-linker -lc -Xoffload-linker -lm -Wl,--llvm-dir=llvm -o named
image named gfx1100; image app gfx1100; cmp named.co app.co
HELD="each release works with its own runtime, and only with one that fits"
