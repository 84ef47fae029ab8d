#!/usr/bin/env bash
# Work that lasts shows on a terminal, and is erased when it ends. Here it lasts until the pipe is read.
. "$(dirname "$0")/../parts/prelude.sh"
use bundles
code_object gfx90a a.co; mkfifo pipe
py "
import os, pty, signal
signal.alarm(60)
screen, terminal = pty.openpty()
tool = subprocess.Popen(['$LD', 'bundle', 'a.co', '-o', 'pipe'], stderr=terminal, env={'TERM': 'xterm'})
silent = subprocess.Popen(['$LD', 'bundle', 'a.co', '-o', 'pipe'], stderr=subprocess.PIPE, env={'TERM': 'xterm'})
shown = b''
while b'offld: bundling 3 s' not in shown: shown += os.read(screen, 4096)
reader = os.open('pipe', os.O_RDWR)
assert tool.wait() == 0 and silent.communicate()[1] == b''
assert (shown + os.read(screen, 4096)).endswith(b'\x1b[1A\x1b[J')"
HELD="progress showed on a terminal only"
