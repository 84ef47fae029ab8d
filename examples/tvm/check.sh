#!/usr/bin/env bash
# Has real TVM and Triton compile a kernel, links it with offld, and runs it on the simulated gfx1100.
# The wheels are large, so they go in an environment of their own, and this is not among the quick tests.
. "$(dirname "$0")/../../scripts/common.sh"
if [ -z "${OFFLD:-}" ]; then cargo build --release --locked --bins --examples --manifest-path "$ROOT/Cargo.toml"; fi
build_offld
CLIENTS=${CLIENTS:-$LAB/clients}
[ -d "$CLIENTS" ] || python3 -m venv "$CLIENTS"
"$CLIENTS/bin/pip" install --quiet apache-tvm==0.27.0.post1 triton==3.9.0 numpy

work=$(mktemp -d); trap 'rm -rf "$work"' EXIT; cd "$work"
sim=$ROOT/tests/gpu-sim
ln -s "$(dirname "$OFFLD")/examples/liboffld.so" liboffld.so.0
for client in tvm triton; do "$CLIENTS/bin/python" "$sim/clients.py" $client "$OFFLD" $client.co; done
LD_LIBRARY_PATH=$work "$CLIENTS/bin/python" "$ROOT/examples/tvm/triple.py" library.co
for code in tvm.co triton.co library.co; do
  linked_by_offld $code > /dev/null
  LD_LIBRARY_PATH=$HIP_PREFIX/lib python3 "$sim/fake_gpu.py" gfx1100 python3 "$sim/clients.py" run $code
done
