#!/usr/bin/env bash
# Usage: fuzz/run.sh SECONDS [TARGET...]. Fuzzes the targets (default: all) in turn, and fails if any finds something.
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:?usage: fuzz/run.sh SECONDS [TARGET...]}
targets=("${@:2}") failed=()
[ ${#targets[@]} != 0 ] || mapfile -t targets < <(cargo fuzz list)
# The code under test is safe Rust, so the address sanitizer would only cost time and need a nightly compiler.
build=(--sanitizer none --codegen-units 16)

cp ../Cargo.lock .
./seed.sh
cargo fuzz build "${build[@]}"
mkdir -p artifacts
for target in "${targets[@]}"; do
  log=artifacts/$target.log
  cargo fuzz run "${build[@]}" "$target" -- -max_total_time="$seconds" -timeout=10 -handle_xfsz=0 > "$log" 2>&1 || failed+=("$target")
  echo "$target: $(grep -m1 -A1 -E '^Done|panicked at|ERROR: libFuzzer' "$log" | tr '\n' ' ')"
done
[ ${#failed[@]} = 0 ] || { echo "findings in: ${failed[*]}; see fuzz/artifacts"; exit 1; }
