#!/usr/bin/env bash
# Links each workload with lld and with offld, and compares the outputs by meaning (tests/compare/meaning.py).
# Usage: compare-with-lld.sh [WORKLOAD...]     OFFLD names an offld to use instead of building one
. "$(dirname "$0")/common.sh"
[ $# != 0 ] || set -- llvm rust-debug rocrand-host rocrand-device rocsparse
build_offld
"$ROOT/benches/workloads/make.sh" "$@"
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
mkdir "$out"/{lld,offld}

different=()
for workload; do
  say "$workload"
  (cd "$WORKLOADS/$workload" && ld.lld-22 @response.txt -o "$out/lld/out" && "$OFFLD" @response.txt -o "$out/offld/out")
  if python3 "$ROOT/tests/compare/meaning.py" "$out"/{lld,offld}/out; then echo same; else different+=("$workload"); fi
done
[ ${#different[@]} = 0 ] || die "different: ${different[*]}"
