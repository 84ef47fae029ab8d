#!/usr/bin/env bash
# Generates HIP programs, links each in every mode, and runs it on the simulated GPU: see tests/programs/README.md.
# Usage: check-programs.sh [OPTION...] [SEED | FIRST-LAST]...     by default seeds 1-300, which are 2400 programs
# OFFLD names the linker, else it is built. The output is also added to target/check-programs.log.
. "$(dirname "$0")/common.sh"
build_offld
[ $# -gt 0 ] || set -- 1-300
mkdir -p "$TARGET_DIR"
python3 "$ROOT/tests/programs/check.py" --linker "$OFFLD" "$@" 2>&1 | tee -a "$TARGET_DIR/check-programs.log"
