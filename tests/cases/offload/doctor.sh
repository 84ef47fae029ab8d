#!/usr/bin/env bash
# offld doctor names the code generators and the HIP runtimes, and the bundles that each runtime reads.
. "$(dirname "$0")/../parts/prelude.sh"
use offload bundles
step "this machine"
report=$(LD_LIBRARY_PATH=$HIP_PREFIX/lib PATH=$PATH:${CLANG23%/*} "$LD" doctor)
has 'LLVM 22 in' "$report"; has 'llvm-22/lib/LLVMgold.so \(linker plugin\)' "$report"; has 'clang-23 \(compiler' "$report"
has 'compressed bundles of version 2' "$(grep -A1 'HIP 6\.3' <<<"$report")"
has 'plain bundles only' "$(grep -A1 'HIP 5\.2' <<<"$report")"
step "comgr decides, not HIP's version"
about() { LD_LIBRARY_PATH=$1 "$LD" doctor | awk -v start="  HIP $2 in " '/^  [^ ]/ { on = index($0, start) == 1 } on'; }
report=$(ROCM_PATH=$ROCM7 about "" 7.2)
has 'versions 2 and 3' "$report"; has "comgr 3.0 in $NEWEST" "$report"; lacks warning "$report"
fake_runtimes
has 'versions 2 and 3' "$(about new 6.4)"; has 'of version 2 ' "$(about old 6.4)"
step "a comgr in another folder, or none"
mkdir alone; mv new/libamdhip64.so.6.4.43484 alone
has 'comgr 3.0 in .*/new/' "$(about alone:new 6.4)"; has 'comgr 3.0 in .*/old/' "$(about alone:old 6.4)"
has 'comgr.* was not found' "$(about "alone:$HIP_PREFIX/lib" 6.4)"
step "the comgr whose cache mixes bundles up"; has 'AMD_COMGR_CACHE=0' "$(about debian 6.4)"
step "a prefix without LLVM"
has 'none found: bitcode cannot be linked' "$("$LD" doctor --llvm-dir "$T")"
HELD="both kinds of generator and every runtime were described"
