#!/usr/bin/env bash
# Runs every linter, and fails if any of them does.
. "$(dirname "$0")/common.sh"
"$ROOT/scripts/setup.sh" lints
cd "$ROOT"

failed=()
check() { say "$1"; "${@:2}" || failed+=("$1"); }
tracked() { git ls-files -z --cached --others --exclude-standard -- "$@"; }
shell_check() { tracked '*.sh' .ci/run | xargs -0 -n 20 -P "$(nproc)" shellcheck; }
# One folder at a time: scripts import their neighbours, and names repeat between folders.
type_check() { tracked '*.py' | xargs -0 dirname | sort -u | while read -r folder; do mypy "$folder"/*.py || exit; done; }
# They are a workspace of their own, which takes its versions from ours.
fuzz_check() (
  cd fuzz && cp ../Cargo.lock . && cargo fmt --check && cargo clippy --target-dir "$TARGET_DIR" --all-targets -- -D warnings
)

check rustfmt cargo fmt --all --check
check clippy cargo clippy --workspace --all-targets --locked -- -D warnings
check "the last release's Rust interface" tests/api/check.sh
check "the fuzz targets" fuzz_check
check ruff ruff check
check "ruff format" ruff format --check
check shellcheck shell_check
check mypy type_check
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
