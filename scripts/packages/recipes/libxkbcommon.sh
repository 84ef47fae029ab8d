#!/usr/bin/env bash
# libxkbcommon: Meson, version scripts, and tests against shared and static builds.
. "$(dirname "$0")/../recipe.sh"
need bison libxml2-dev meson ninja-build xkb-data
debian_source bookworm
debian_flags
[ -e build/build.ninja ] || meson setup build source --buildtype=plain --wrap-mode=nodownload -Denable-{docs,wayland,x11}=false
meson compile -C build -j "$JOBS"
meson test -C build --num-processes "$JOBS" --print-errorlogs --timeout-multiplier 10
