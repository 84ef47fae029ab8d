#!/usr/bin/env bash
# A fixed set of generated programs, linked in every mode and run on HIP 7.2: see tests/programs/README.md.
. "$(dirname "$0")/../parts/prelude.sh"
step "seeds 11, 19 and 27"
python3 "$ROOT/tests/programs/check.py" --linker "$LD" --hip 7.2 11 19 27 | tee log || fail "see above"
has "^24 programs, 48 links, .* 0 not compiled, 0 failures" "$(cat log)"
HELD="each program gives the host's result, or was warned of"
