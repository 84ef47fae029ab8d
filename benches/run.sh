#!/usr/bin/env bash
# The benchmark: installs the peers, builds offld and the missing workloads, checks each linker's output, races them,
# and writes a table and a chart. Usage: run.sh [race|offload|openmp|shrink|scale|profile] [ARGUMENT...]     (all by default)
# OFFLD and RELEASED_OFFLD name programs to use instead of building this tree and the last release.
# Results go to $RESULTS, by default target/benchmark.
. "$(dirname "$0")/../scripts/common.sh"
"$ROOT/scripts/setup.sh" peers
build_offld
export RESULTS=${RESULTS:-$TARGET_DIR/benchmark} PATH=$LLVM_BIN:$PATH
mkdir -p "$RESULTS"
RESULTS=$(realpath "$RESULTS")

LAST_RELEASE=3e863fe

race() {
  local tree=$TARGET_DIR/release-$LAST_RELEASE
  if [ -z "${RELEASED_OFFLD:-}" ]; then
    say "building the last release"
    mkdir -p "$tree"
    git -C "$ROOT" archive "$LAST_RELEASE" | tar -x -C "$tree"
    cargo build --release --locked --manifest-path "$tree/Cargo.toml" --target-dir "$tree/target"
  fi
  RELEASED_OFFLD=${RELEASED_OFFLD:-$tree/target/release/offld} python3 "$ROOT/benches/race.py" "$@"
}
offload() { python3 "$ROOT/benches/offload.py" "$@"; }
openmp() { python3 "$ROOT/benches/openmp.py" "$@"; }
shrink() { python3 "$ROOT/benches/shrink.py" "$@"; }
scale() { python3 "$ROOT/benches/scale.py" "$@"; }
profile() {
  local workload=${1:-llvm} TIMEFORMAT=%R seconds
  "$ROOT/benches/workloads/make.sh" "$workload"
  # The first runs only bring the inputs into memory.
  for _ in 1 2 3; do
    seconds=$(cd "$WORKLOADS/$workload" && { time "$OFFLD" @response.txt --no-fork -o "$RESULTS/profiled" \
      --time-trace="$RESULTS/$workload.json" --time-trace-granularity=0; } 2>&1)
    rm "$RESULTS/profiled"
  done
  python3 "$ROOT/benches/serial_share.py" "$RESULTS/$workload.json" "$seconds" | tee "$RESULTS/profile.md"
}

case ${1:-} in
  race | offload | openmp | shrink | scale | profile) "$@" ;;
  "") for part in race offload openmp shrink scale profile; do "$part"; done ;;
  *) die "usage: run.sh [race|offload|openmp|shrink|scale|profile] [ARGUMENT...]" ;;
esac
say "the results are in $RESULTS"
