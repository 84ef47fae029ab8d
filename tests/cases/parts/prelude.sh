# Sourced first by every case: a scratch folder, assertions, and `use PART...`.
# A case passes if no check failed and it reached its last line, which sets HELD to what it showed.
# LD names the linker under test. KEEP=1 leaves the scratch folder behind; KEEP_GOING=1 lists every failed check.
set -euo pipefail
PARTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
ROOT=${PARTS%/tests/cases/parts}
. "$ROOT/scripts/env.sh"
export LC_ALL=C
unset OFFLD_FLAGS MAKEFLAGS CARGO_MAKEFLAGS
NAME=$(basename "$0" .sh)
LD=$(command -v "${LD:-}") || { echo "FAIL $NAME: set LD to the linker under test"; exit 2; }
case $LD in /*) ;; *) LD=$PWD/$LD ;; esac
PATH=$LLVM_BIN:$PATH
T=$(mktemp -d); cd "$T"; export TMPDIR=$T; ulimit -c 0
STEP="making the inputs"; HELD=

conclude() {
  local status=$?
  cd /
  if [ -e "$T/.failures" ]; then status=1 STEP=$'\n'$(cat "$T/.failures"); fi
  # After a signal, the status is that of the last command that ended.
  if [ $status = 0 ] && [ -z "$HELD" ]; then status=1 STEP+=" (stopped before its end)"; fi
  if [ -n "${KEEP:-}" ]; then echo "kept $T"; else rm -rf "$T"; fi
  if [ $status = 0 ]; then echo "PASS $NAME: $HELD"; else echo "FAIL $NAME: $STEP"; fi
  exit $status
}
trap conclude EXIT

# shellcheck source=/dev/null
use() { local part; for part; do . "$PARTS/$part.sh"; done; }
step() { STEP=$*; }
# In a file, since the status of a subshell is often lost: `lacks X "$(helper)"` would pass if the helper failed.
fail() { echo "  $STEP ($*)" >> "$T/.failures"; [ -n "${KEEP_GOING:-}" ] || exit 1; }
[ -z "${KEEP_GOING:-}" ] || set +e
same() { [ "$1" = "$2" ] || fail "got '${1//$'\n'/ | }', want '${2//$'\n'/ | }'"; }
prints() { local want=$1 got; shift; got=$("$@") || fail "$1 ended with status $?"; same "$got" "$want"; }
has() { grep -qE -- "$1" <<<"$2" || { head -n 60 <<<"$2" >&2; fail "missing: $1"; }; }
lacks() {
  local status=0; grep -E -m 5 -- "$1" <<<"$2" >&2 || status=$?
  case $status in 0) fail "unexpected: $1" ;; 1) ;; *) fail "not a pattern: $1" ;; esac
}
# eventually COMMAND...: waits until the command succeeds, for up to 30 seconds.
eventually() { for _ in {1..600}; do "$@" && return; sleep 0.05; done; fail "never true: $*"; }
link() { clang --ld-path="$LD" "$@" || fail "link failed"; }
linkxx() { clang++ --ld-path="$LD" "$@" || fail "link failed"; }
