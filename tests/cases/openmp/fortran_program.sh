#!/usr/bin/env bash
# A Fortran program of several files and a static library gives the right numbers.
. "$(dirname "$0")/../parts/prelude.sh"
use openmp
cat > scaling.f90 <<'F'
module scaling
  integer :: factor = 3
  !$omp declare target(factor)
contains
  integer function scaled(x)
    !$omp declare target
    integer, value :: x
    scaled = x * factor + 1
  end function
end module
F
cat > total.f90 <<'F'
integer function total(x)
  use scaling
  integer :: x, y
  y = x
  !$omp target map(tofrom: y)
  y = scaled(y)
  !$omp end target
  total = y
end function
F
cat > main.f90 <<'F'
program main
  use scaling
  integer :: values(8), i
  integer, external :: total
  factor = 100 ! only on the host
  !$omp target teams distribute parallel do num_teams(2) thread_limit(32) map(from: values)
  do i = 1, 8
    values(i) = scaled(i)
  end do
  factor = 5
  !$omp target update to(factor)
  print '(i0, 1x, i0)', sum(values), total(2)
end program
F
clang -O2 -fPIC -c "$ROOT/examples/openmp/flang_on_host.c"
# check RUNNER OPTION...
check() {
  OMPCC=flang ompc "${@:2}" scaling.f90 total.f90 main.f90
  rm -f libtotal.a; llvm-ar rc libtotal.a total.o flang_on_host.o
  starts_no_linker flang -O2 "${@:2}" "${RUNTIME[@]}" main.o scaling.o libtotal.a -o app
  prints "116 11" "$1" ./app
  flang -fuse-ld="$LD" "${RUNTIME[@]}" main.o scaling.o libtotal.a "${HOST_RUNTIME[@]}" -o alone
  prints "116 11" "$1" ./alone
}
step "gfx1100"; check on_gfx1100 "${ON_GPU[@]}"
step "the host as a device"; check on_cpu "${ON_CPU[@]}"
step "without the functions that flang calls there, LLVM's wrapper fails too, and offld says what to do"
refuses flang "${ON_CPU[@]}" main.o scaling.o total.o -o none; has __kmpc_target_init "$ERR"
refuses in_build flang "${ON_CPU[@]}" main.o scaling.o total.o -o none; has 'flang_on_host\.c' "$ERR"
HELD="right on both devices, in both ways, with no other linker"
