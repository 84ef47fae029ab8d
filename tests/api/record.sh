#!/usr/bin/env bash
# Rewrites uses.rs from the public items of a release.
# Usage: record.sh COMMIT
. "$(dirname "$0")/../../scripts/common.sh"
release=$(git -C "$ROOT" rev-parse --short "${1:?usage: record.sh COMMIT}^{commit}")
work=$TARGET_DIR/api
rm -rf "$work/source"
mkdir -p "$work/source"
git -C "$ROOT" archive "$release" | tar -xm -C "$work/source"
cd "$work/source"
# Rustdoc's JSON is unstable. This was written for format 57, of Rust 1.95.
RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS='-Zunstable-options --output-format=json' \
  cargo doc --locked --workspace --lib --no-deps --target-dir "$work"
{
  echo "// Uses of every public item of release $release. record.sh wrote this file: do not edit it."
  python3 "$ROOT/tests/api/write_uses.py" "$work"/doc/*.json
} > "$work/uses.rs"
mv "$work/uses.rs" "$ROOT/tests/api/uses.rs"
