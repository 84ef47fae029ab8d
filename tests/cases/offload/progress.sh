#!/usr/bin/env bash
# A slow generator shows its target on a terminal.
. "$(dirname "$0")/../parts/prelude.sh"
use hip offload
echo '__global__ void k() {}' > k.hip; hipc "${OLD[@]}" k.hip
shell_compiler llvm <<<"until [ -e '$T/go' ]; do sleep .05; done"
python3 - "$LD" <<'E'
import os, pty, signal, subprocess, sys
signal.alarm(60)
screen, terminal = pty.openpty()
link = [sys.argv[1], "-shared", "k.o", "--llvm-dir=llvm", "--offload-jobs=2", "-o"]
shown = subprocess.Popen([*link, "a.so"], stderr=terminal, env=os.environ | {"TERM": "xterm"})
silent = subprocess.Popen([*link, "b.so"], stderr=subprocess.PIPE)
text = b""
while not (b"code for gfx90a" in text and b"code for gfx1100" in text):
    text += os.read(screen, 4096)
open("go", "w").close()
assert shown.wait() == 0 and silent.communicate()[1] == b"" and silent.returncode == 0
E
HELD="each target had its line on the terminal, and a pipe got nothing"
