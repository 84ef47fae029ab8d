#!/usr/bin/env bash
# Has offld link offld, then runs the shell cases on the result. Arguments choose among the cases.
# OFFLD names an offld to start from instead of building one.
. "$(dirname "$0")/common.sh"
"$ROOT/scripts/setup.sh"
build_offld
out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
cd "$ROOT"

say "linking offld with offld"
# The new folder in the command line makes cargo link again.
cargo rustc --locked --package offld --bin offld -- -Clinker=clang-22 -Clink-arg=--ld-path="$OFFLD" \
  -Clink-arg=-L"$out"
cp "$TARGET_DIR/debug/offld" "$out/offld"
linked_by_offld "$out/offld"
# The case of the C library looks for it beside the linker.
cargo build --locked --workspace --examples
ln -s "$TARGET_DIR/debug/examples" "$out/examples"
say "testing that binary"
OFFLD_TEST_LINKER=$out/offld cargo test --locked --package offld --test cases -- "$@"
