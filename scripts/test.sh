#!/usr/bin/env bash
# Installs what the tests need, and runs them. Arguments go to cargo test: `test.sh host::tls` runs the cases so named.
. "$(dirname "$0")/common.sh"
"$ROOT/scripts/setup.sh"
cd "$ROOT"
cargo test --workspace --locked --no-fail-fast "$@"
