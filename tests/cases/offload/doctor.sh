#!/usr/bin/env bash
# offld doctor names the code generators and the HIP runtimes, and the bundles that each runtime reads.
. "$(dirname "$0")/../parts/prelude.sh"
use offload
step "this machine"
report=$(LD_LIBRARY_PATH=$HIP_PREFIX/lib PATH=$PATH:${CLANG23%/*} "$LD" doctor)
has 'LLVM 22 in' "$report"; has 'llvm-22/lib/LLVMgold.so \(linker plugin\)' "$report"; has 'clang-23 \(compiler' "$report"
has 'compressed bundles of version 2' "$(grep -A1 'HIP 6\.3' <<<"$report")"
has 'plain bundles only' "$(grep -A1 'HIP 5\.2' <<<"$report")"
step "a prefix without LLVM"
has 'none found: bitcode cannot be linked' "$("$LD" doctor --llvm-dir "$T")"
HELD="both kinds of generator and both runtimes were described"
