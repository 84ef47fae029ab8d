#!/usr/bin/env bash
# The man page and the completions cover the linker's options and the tools.
. "$(dirname "$0")/../parts/prelude.sh"
step "the man page"
"$LD" manual man > offld.1
has '^\\fB\\-\\-offload\\-compress' "$(cat offld.1)"; has '^\\fBoffld shims' "$(cat offld.1)"
step "bash's completions"
"$LD" manual bash > completions
completes() { bash -c '. completions; COMP_WORDS=(offld "$1") COMP_CWORD=1; _offld offld "$1" offld; echo "${COMPREPLY[@]}"' - "$1"; }
prints --offload-export completes --offload-ex; prints shims completes shi
for shell in zsh fish; do step "$shell's completions"; has offload-compress "$("$LD" manual $shell)"; done
step "the tables of the manual"; has '^\| `--offload-compress`' "$("$LD" manual markdown)"
HELD="the man page and three shells' completions come from the option table"
