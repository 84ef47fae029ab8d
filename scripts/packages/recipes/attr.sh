#!/usr/bin/env bash
# attr: a linker script that defines old versions of system calls.
. "$(dirname "$0")/../recipe.sh"
need autopoint gettext
debian_source bookworm
debian_flags
with_autotools --disable-nls
