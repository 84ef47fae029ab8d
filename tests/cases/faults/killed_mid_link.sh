#!/usr/bin/env bash
# Whenever a link is killed, the output path holds the old library or the whole new one.
. "$(dirname "$0")/../parts/prelude.sh"
use sparse
blob old OLDOLDOLDOLDOLD.; blob new HEADHEADTAILTAIL; grow new.o $((128 << 20))
mkdir out
CMD=("$LD" -shared --no-gc-sections new.o -o out/lib.so)
step control; "$LD" -shared old.o -o old.so || fail "link failed"
step "killing the link"
result=$(python3 - "${CMD[@]}" <<'E'
import filecmp, os, shutil, signal, subprocess, sys, time
cmd, out = sys.argv[1:], 'out/lib.so'
t = time.time(); subprocess.run(cmd, check=True); t = time.time() - t; os.rename(out, 'new.so')
def state():
    try: s = os.stat(out); return os.listdir('out'), s.st_ino, s.st_size
    except FileNotFoundError: return None
seen, killed = set(), 0
for when in (None, None, .1, .3, .5, .7, .9):   # None: as soon as the directory changes
    shutil.rmtree('out'); os.mkdir('out'); shutil.copy('old.so', out); before = state()
    p = subprocess.Popen(cmd, preexec_fn=os.setpgrp)
    if when: time.sleep(t * when)
    else:
        while state() == before and p.poll() is None: time.sleep(.0005)
    if p.poll() is None: os.killpg(p.pid, signal.SIGKILL); killed += 1   # only the group started above
    p.wait(); time.sleep(.1); filecmp.clear_cache()
    if os.listdir('out') not in ([], ['lib.so']) and when: seen.add('a temporary file was left')
    if not os.path.exists(out): seen.add('the old output was deleted')
    elif not any(filecmp.cmp(out, f, False) for f in ('old.so', 'new.so')): seen.add('a partial output was left')
print(', '.join(sorted(seen)) or ('ok' if killed else 'no kill landed'))
E
)
[ "$result" = ok ] || fail "$result"
step "linking again after the kills"; "${CMD[@]}"; cmp out/lib.so new.so
HELD="seven attempts to kill the link left the old library or the whole new one"
