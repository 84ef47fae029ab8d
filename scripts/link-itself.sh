#!/usr/bin/env bash
# Has offld link offld, and every build script, macro and test program on the way, then runs the tests on the result.
# Arguments go to cargo test. OFFLD names an offld to start from instead of building one.
. "$(dirname "$0")/common.sh"
"$ROOT/scripts/setup.sh"
build_offld
out=$TARGET_DIR/self-linked
# Cargo does not notice a new linker, so start afresh.
rm -rf "$out"
"$OFFLD" shims "$out/shims"

cd "$ROOT"
export CARGO_TARGET_DIR=$out RUSTFLAGS="-Clinker=clang-22 -Clink-arg=--ld-path=$out/shims/ld.offld"
say "linking offld with offld"
cargo build --locked
linked_by_offld "$out/debug/offld"
say "testing that binary"
cargo test --workspace --locked --no-fail-fast "$@"
