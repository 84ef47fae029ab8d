#!/usr/bin/env bash
# Breaks a sample of one subject's code with cargo-mutants, and lists the changes that its cases do not notice.
# It works on a copy of HEAD in target/mutants. A mutant costs a build, so only the subject's own cases judge it.
# Usage: mutants.sh resolution|relocation|resources [COUNT [SAMPLE]]     by default 15 mutants, and sample 0
. "$(dirname "$0")/common.sh"

# Cargo starts the tests through this script, which stops at the first case that fails.
if [ "${1:-}" = --judge ]; then
  # A mutant may loop or allocate without end.
  ulimit -t 20 -d $((8 << 20))
  for name in $CASES; do "$2" --exact "$name"; done
  exit
fi

case ${1:-} in
  resolution)
    files=(--file 'crates/linker/src/resolve/**')
    cases=(host::{weak_symbols,archives,visibility_and_binding,undefined_and_duplicate,common_symbols,symbol_versions}
      host::{version_scripts,wrap_and_defsym,linker_symbols,exclude_libs_as_needed,shared_libraries})
    ;;
  relocation)
    files=(--file crates/linker/src/sections/scanner.rs --file crates/linker/src/write/relocate/applier.rs)
    cases=(host::{relocation_types,dynamic_relocations,plt_and_got,copy_relocations,refused_at_link_time,ifunc}
      host::{narrow_pointers_in_data,position_dependent_code,tls_details,tls_models})
    ;;
  resources)
    files=(--file 'crates/amdgpu/src/passes/resources/**')
    cases=(device::{limits,indirect_calls,lds,hidden_arguments,unbounded_stacks,hand_written_kernels,older_compiler}
      device::{long_call_chain,assumed_stack,lds_across_files,images_linked_later})
    ;;
  *) die "usage: mutants.sh resolution|relocation|resources [COUNT [SAMPLE]]" ;;
esac
count=${2:-15} sample=${3:-0} work=$TARGET_DIR/mutants

"$ROOT/scripts/newest.sh" cargo-mutants
rm -rf "$work/source"
mkdir -p "$work/source"
# With today's dates on the files, cargo cannot take the last run's mutant for a fresh build.
git -C "$ROOT" archive HEAD | tar -xm -C "$work/source"
cd "$work/source"

mutants=("$NEWEST/usr/bin/cargo-mutants" mutants "${files[@]}")
total=$("${mutants[@]}" --workspace --list | wc -l)
[ "$total" -gt 0 ] || die "no mutants in ${files[*]}"
export CASES=${cases[*]} CARGO_TARGET_DIR=$work/target
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER="$ROOT/scripts/mutants.sh --judge"
"${mutants[@]}" --workspace --in-place --output "$work/$1" --caught --unviable --timeout 1200 \
  --sharding round-robin --shard "$sample/$(((total + count - 1) / count))" \
  --test-package offld --cargo-arg=--package=offld --cargo-arg=--test=cases
