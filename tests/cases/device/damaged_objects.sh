#!/usr/bin/env bash
# Whichever byte of an object is damaged, the link succeeds or gives an error. It never crashes or hangs.
. "$(dirname "$0")/../parts/prelude.sh"
use device
echo 'FUNCTION int f(int); KERNEL k(int *p) { __shared__ volatile int s[8]; s[TID] = 1; *p = f(s[1]); } KERNEL dead(int *p) {}' > k.hip
echo 'FUNCTION int g(int x) { return x; } FUNCTION int f(int x) { return g(x) + 1; }' > f.hip
device info k -ffunction-sections; device sized f
echo '{ global: k; k.kd; local: *; };' > keep.map
step "linking damaged copies"
python3 - "$LD" <<'P' || fail "see above"
import random, subprocess, sys
random.seed(1)
statuses = set()
for attempt in range(400):
    name, other = random.sample(["k.o", "f.o"], 2)
    data = bytearray(open(name, "rb").read())
    for _ in range(4):
        data[random.randrange(len(data)) if attempt % 2 else -random.randrange(1, 1200)] = random.choice([0, 1, 7, 128, 255])
    open("bad.o", "wb").write(data)
    mode = random.choice([["-shared", "--gc-sections", "--version-script=keep.map"], ["-r", "--offload-internalize=all"]])
    run = subprocess.run([sys.argv[1], *mode, other, "bad.o", "-o", "/dev/null"], capture_output=True, timeout=60)
    if run.returncode not in (0, 1) or b"panic" in run.stderr or b"internal error" in run.stderr:
        sys.exit(f"attempt {attempt}: status {run.returncode}: {run.stderr.decode(errors='replace')}")
    statuses.add(run.returncode)
assert statuses == {0, 1}, "some damage must be refused, and some must get through the whole link"
P
HELD="400 damaged objects gave no crash"
