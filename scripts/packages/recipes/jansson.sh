#!/usr/bin/env bash
# Jansson: --default-symver and -Bsymbolic-functions, and a test of its exports.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
debian_flags
with_autotools
