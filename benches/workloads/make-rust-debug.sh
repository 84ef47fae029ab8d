#!/usr/bin/env bash
# A link that is mostly debug information: ripgrep's debug build.
# Makes OUT/rust-debug. Usage: make-rust-debug.sh OUT
. "$(dirname "$0")/capture.sh"
out=$(realpath -m "$1") work=$out/rust-debug-build
need lld-22
mkdir -p "$work"
RUSTFLAGS="-Clink-arg=-B$LLVM_BIN -Clink-arg=-fuse-ld=lld" LLD_REPRODUCE=$work/link.tar \
  cargo install --quiet --debug --locked ripgrep@14.1.1 --root "$work" --target-dir "$work/target"
unpack "$work/link.tar" "$out/rust-debug"
rm -r "$work"
