#!/usr/bin/env bash
# The simulator is only an oracle if a wrong link fails on it: see tests/gpu-sim/selftest.py.
. "$(dirname "$0")/../parts/prelude.sh"
use sim
step "a sound code object runs, and damaged copies do not"
LD_LIBRARY_PATH=$HIP_PREFIX/lib python3 "$SIM/selftest.py" "$LD" || fail "see above"
HELD="each wrong relocation or flag is noticed"
