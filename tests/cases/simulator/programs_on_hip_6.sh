#!/usr/bin/env bash
# A fixed set of generated programs, linked in every mode and run on HIP 6.3: see tests/programs/README.md.
. "$(dirname "$0")/../parts/prelude.sh"
step "seeds 4, 24 and 30"
python3 "$ROOT/tests/programs/check.py" --linker "$LD" --hip 6.3 4 24 30 | tee log || fail "see above"
has "^24 programs, 48 links, .* 0 not compiled, 0 failures" "$(cat log)"
HELD="each program gives the host's result, or was warned of"
