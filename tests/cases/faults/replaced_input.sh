#!/usr/bin/env bash
# Fat binaries are read by path. If a compiler puts another object there meanwhile, the link still uses the first.
. "$(dirname "$0")/../parts/prelude.sh"
use sparse tiny
blob fat HEADHEADTAILTAIL; grow fat.o 1000000; blob other OTHEROTHEROTHER.; grow other.o 1000000
"$LD" start.o answer.o fat.o -o expected
mkfifo out
# The output is opened after the inputs, and opening a pipe waits for its reader.
"$LD" --no-fork start.o answer.o fat.o -o out & linker=$!
eventually grep -qs fat.o "/proc/$linker/maps"
mv other.o fat.o
step "reading the output"
cat out > app; wait $linker; chmod +x app
cmp app expected; answers ./app
HELD="the output is that of the object that was opened"
