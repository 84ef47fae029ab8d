#!/usr/bin/env bash
# Fails if a Rust program that compiled with the last release may not compile now.
. "$(dirname "$0")/../../scripts/common.sh"
cd "$ROOT"
# The same command as in lint.sh, so nothing is compiled twice.
artifacts=$(cargo clippy --workspace --all-targets --locked --message-format=json-render-diagnostics -- -D warnings)
libraries=$(jq -r 'select(.target.kind == ["lib"] and (.target.name | startswith("offld")) and .profile.test == false)
  | "--extern=\(.target.name)=\(.filenames[0])"' <<< "$artifacts")
mapfile -t externs <<< "$libraries"
rustc --edition=2024 --crate-type=lib --emit=metadata --allow=warnings --out-dir "$TARGET_DIR/api" \
  -L "dependency=$TARGET_DIR/debug/deps" "${externs[@]}" tests/api/uses.rs
