#!/usr/bin/env bash
# Ninja: C++ programs.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
debian_flags
compare_program ninja
with_cmake source
ctest --test-dir build --output-on-failure --no-tests=error
