#!/usr/bin/env bash
# Programs that relocate themselves, with and without packed relocations.
. "$(dirname "$0")/../parts/prelude.sh"
use host startup
gcc -O1 -fPIE -c startup.c
step "static PIE"; runs "$STARTED" -static-pie startup.o; lacks INTERP "$(segments app)"; has 'Type: DYN' "$(header app)"
step "packed"; runs "$STARTED" -static-pie -Wl,-z,pack-relative-relocs startup.o; has '\(RELR\)' "$(dynamic app)"
step "collected and stripped"; runs "$STARTED" -static-pie -s -Wl,--gc-sections startup.o
step "at a fixed address"; runs "$STARTED" -static startup.o; lacks 'INTERP|DYNAMIC' "$(segments app)"
HELD="static programs start, position-independent or not"
