#!/usr/bin/env bash
# Links rocRAND with --offload-lto=split here and through cluster.sh, and kills a worker in mid-link. The bytes must be
# the same, and the same link from another folder must run no job.
# Usage: check-cluster.sh [LINKER OPTION...]     Needs the workload rocrand-rdc in $WORKLOADS.
. "$(dirname "$0")/common.sh"
objects=("$WORKLOADS"/rocrand-rdc/*.o)
[ -e "${objects[0]}" ] || die "there is no $WORKLOADS/rocrand-rdc; see docs/performance.md"
build_offld
work=$(mktemp -d)
cd "$work"
"$ROOT/scripts/cluster.sh" cluster > cluster.log 2>&1 &
cluster=$!
trap 'kill $cluster; wait $cluster || true; rm -rf "$work"' EXIT
link=("$OFFLD" -shared --offload-lto=split --lto-O3 "$@")

say "linking here"
"${link[@]}" "${objects[@]}" -o local.so
until [ -s cluster/url ]; do
  kill -0 $cluster || die "$(cat cluster.log)"
  sleep 1
done
link+=("--offload-remote=$(cat cluster/url)" "--offload-remote-client=$NEWEST/usr/bin/trexe" --verbose)

say "linking through the cluster"
"${link[@]}" "${objects[@]}" -o remote.so 2> first.log &
linker=$!
worker=$(cat cluster/worker-1.pid)
until grep -q '(part .*: done' first.log && pgrep -P "$worker" > /dev/null; do
  kill -0 $linker || die "the link ended before a worker could be killed: $(cat first.log)"
  sleep 0.2
done
kill -KILL -- "-$worker"
wait $linker || die "$(cat first.log)"
cmp local.so remote.so

say "linking from another folder"
mkdir other
cp "${objects[@]}" other
(cd other && "${link[@]}" ./*.o -o again.so) 2> second.log || die "$(cat second.log)"
cmp local.so other/again.so
if grep ': done' second.log; then die "the second link ran jobs"; fi
echo "The same bytes. $(grep -c ': done' first.log) jobs ran, and then $(grep -c 'in its cache' second.log) came from the server's cache."
