#!/usr/bin/env bash
# Memtest86+: no C library, its own SECTIONS scripts, and flat images. It ignores Debian's flags.
. "$(dirname "$0")/../recipe.sh"
need qemu-system-x86
[ -d source ] || upstream_source trixie "$PACKAGE" "$PWD/source"
cd source/build64
build() { make -j "$JOBS" GIT=none "$@" memtest.bin memtest.efi; }

# It starts ld itself and discards .comment, so compiler.sh can neither repeat nor check its links.
[[ $(ld --version) == offld* ]] || die "ld is not offld"
mkdir -p "$LINKS"/{gnu,offld}
rm -f memtest_shared
build LD=/usr/bin/ld.bfd
mv memtest_shared "$LINKS/gnu"
build
cp memtest_shared "$LINKS/offld"

# It has no tests. So it boots in an emulator, relocates itself, and must get past its first two tests of the memory.
coproc machine {
  exec timeout 600 qemu-system-x86_64 -m 16 -nic none -display none -serial stdio -no-reboot \
    -kernel memtest.bin -append 'console=ttyS0 nopause nosmp nobench keyboard=legacy'
}
trap 'kill $machine_PID' EXIT
grep -a -z -q -E '#([2-9]|10) ' < <(stdbuf -o0 tr '\033' '\0' <&"${machine[0]}")
