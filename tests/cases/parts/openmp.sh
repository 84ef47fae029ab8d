# OpenMP offload on the simulated gfx1100 and on the host as a device, with the runtimes of scripts/openmp.sh.
use sim flows refuses
[ -e "$OPENMP/19/ready" ] && [ -e "$OPENMP/22/ready" ] || fail "no OpenMP runtimes in $OPENMP: run scripts/setup.sh"
export OMP_TARGET_OFFLOAD=mandatory OFFLD_STRICT=1 KMP_WARNINGS=0
ON_CPU=(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
ON_GPU=(-fopenmp --offload-arch=gfx1100)
# Debian has no device runtime in its toolchain, so a link is shown the folder beside which it is.
RUNTIME=(-L"$OPENMP/22/lib")
HOST_RUNTIME=(-L"$LLVM_BIN/../lib" -lomp -lomptarget)
ompc() { "${OMPCC:-clang}" -O2 -fPIC -nogpulib -c "$@"; }
# omp_link ARGUMENT...: through clang's driver, with offld as its clang-linker-wrapper.
omp_link() { in_build "${OMPCC:-clang}" -O2 "${RUNTIME[@]}" "$@" || fail "link failed"; }
# link_alone ARGUMENT...: as a plain linker, which is told nothing of offloading.
link_alone() { link "${RUNTIME[@]}" "$@" "${HOST_RUNTIME[@]}"; }
on_cpu() { LD_LIBRARY_PATH=${OMPLIB:-$LLVM_BIN/../lib}:$T timeout 120 "$@"; }
on_gfx1100() {
  LD_LIBRARY_PATH=${OMPLIB:-$LLVM_BIN/../lib}:$HIP_PREFIX/lib:$T timeout 120 python3 "$SIM/fake_gpu.py" gfx1100 "$@"
}
# image_targets FILE: in the order of the file, as LLVM reads them.
image_targets() { llvm-objdump --offloading "$1" | awk '$1 == "arch" { print $2 ~ /^gfx/ ? $2 : "host" }' | xargs; }
# image FILE TARGET: writes that image to FILE.co.
image() { rm -rf "$1.images"; "$LD" extract "$1" -o "$1.images" > /dev/null; cp "$1.images"/*"$2"* "$1.co"; }
image_exports() { image "$@"; llvm-nm -Dj --defined-only "$1.co" | sort | xargs; }
# starts_no_linker COMMAND...: runs it as a whole build would, and checks every program that it starts.
starts_no_linker() {
  local program
  XDG_CACHE_HOME=$T/cache strace -fqq -e trace=execve -e status=successful -o started "$LD" run --strict -- "$@" ||
    fail "link failed"
  has 'clang-linker-wrapper' "$(cat started)"
  while read -r program; do
    case ${program##*/} in
      ld | ld.* | *-ld | lld* | collect2 | clang-linker-wrapper) same "$(realpath "$program")" "$(realpath "$LD")" ;;
    esac
  done < <(sed -n 's/^[0-9]* *execve("\([^"]*\)".*/\1/p' started)
}

# A program of three files, and a fourth that nothing needs. `used` and `unused` go in a library.
cat > main.c <<'C'
int printf(const char *, ...), total(int);
#pragma omp declare target
extern int factor;
int scaled(int), omp_is_initial_device(void);
#pragma omp end declare target
int main(void) {
  int values[8], sum = 0;
  factor = 100; /* only on the host */
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32) map(from: values)
  for (int i = 0; i < 8; i++) values[i] = scaled(i);
  for (int i = 0; i < 8; i++) sum += values[i];
  factor = 5;
#pragma omp target update to(factor)
  printf("%d %d\n", sum, total(2));
}
C
cat > scale.c <<'C'
#pragma omp declare target
int factor = 3;
int offset(void);
int scaled(int x) { return x * factor + offset(); }
#pragma omp end declare target
C
cat > used.c <<'C'
#pragma omp declare target
int scaled(int);
#pragma omp end declare target
int total(int x) {
#pragma omp target map(x)
  x = scaled(x);
  return x;
}
C
cat > offset.c <<'C'
#pragma omp declare target
int offset(void) {
#ifdef __AMDGCN__
  return 1000;
#else
  return 1;
#endif
}
#pragma omp end declare target
C
cat > unused.c <<'C'
int never_called(int x) {
#pragma omp target map(x)
  x++;
  return x;
}
C
RIGHT_ON_GPU="8084 1010" RIGHT_ON_CPU="92 11"
# make_program OPTION...: main.o, scale.o and libparts.a.
make_program() {
  ompc "$@" main.c scale.c used.c offset.c unused.c
  rm -f libparts.a; llvm-ar rc libparts.a unused.o offset.o used.o
}
PROGRAM=(main.o scale.o libparts.a)
