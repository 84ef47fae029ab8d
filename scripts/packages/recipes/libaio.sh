#!/usr/bin/env bash
# libaio: plain make, and .symver in a shared and a static library.
. "$(dirname "$0")/../recipe.sh"
debian_source bookworm
debian_flags
make -C source -j "$JOBS"
# The rest of the tests mount file systems.
make -C source partcheck
