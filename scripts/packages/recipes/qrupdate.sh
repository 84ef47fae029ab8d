#!/usr/bin/env bash
# qrupdate: Fortran, with common blocks, on BLAS and LAPACK.
. "$(dirname "$0")/../recipe.sh"
need gfortran libblas-dev liblapack-dev
debian_source trixie
debian_flags
with_cmake source
ctest --test-dir build --verbose --no-tests=error | tee results
# A test also prints how many of its cases failed.
if grep -E 'FAILED +[1-9]' results; then die "tests failed"; fi
