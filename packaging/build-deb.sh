#!/usr/bin/env bash
# Builds a Debian package of offld and its C library, and prints its path.
# Usage: build-deb.sh [OUT]     MAINTAINER fills that field (default: the author of the last commit)
. "$(dirname "$0")/../scripts/common.sh"
need dpkg-dev binutils
out=$(realpath -m "${1:-$TARGET_DIR/debian}")
cd "$ROOT"
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
architecture=$(dpkg --print-architecture)
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
MAINTAINER=${MAINTAINER:-$(git log -1 --format='%an <%ae>')}

say "building"
cargo build --release --locked --bins --examples
umask 022
stage=$(mktemp -d); trap 'rm -rf "$stage"' EXIT
tree=$stage/debian/offld
DESTDIR=$tree LIBDIR=lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH) packaging/install.sh /usr

say "packing"
cd "$stage"
library=$(find "$tree" -type f -name 'liboffld.so.*')
strip --strip-unneeded --remove-section=.comment "$tree/usr/bin/offld" "$library"
gzip -9n "$tree/usr/share/man/man1/offld.1"
rm "$tree/usr/share/man/man1/ld.offld.1"; ln -s offld.1.gz "$tree/usr/share/man/man1/ld.offld.1.gz"
documents=$tree/usr/share/doc/offld
rm "$documents"/LICENSE-*
{ printf 'offld may be used under the Apache License 2.0 (/usr/share/common-licenses/Apache-2.0) or under this one:\n\n'
  cat "$ROOT/LICENSE-MIT"; } > "$documents/copyright"
printf 'offld (%s) unstable; urgency=medium\n\n  * Build from the source tree.\n\n -- %s  %s\n' \
  "$version" "$MAINTAINER" "$(date -uR -d "@$SOURCE_DATE_EPOCH")" | gzip -9n > "$documents/changelog.gz"

touch debian/control
mkdir "$tree/DEBIAN"
depends=$(dpkg-shlibdeps -O "$tree/usr/bin/offld" "$library")
cat > "$tree/DEBIAN/control" <<CONTROL
Package: offld
Version: $version
Architecture: $architecture
Maintainer: $MAINTAINER
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Depends: ${depends#*=}
Suggests: llvm-22-linker-tools
Section: devel
Priority: optional
Description: linker for AMD ROCm libraries
 offld links x86-64 host code and AMDGPU device code in one process,
 compresses the fat binary and places it at the end of the output. It stands
 in for lld, clang-offload-bundler and clang-linker-wrapper.
CONTROL
echo "liboffld ${library##*.} offld (>= $version)" > "$tree/DEBIAN/shlibs"
echo 'activate-noawait ldconfig' > "$tree/DEBIAN/triggers"
(cd "$tree" && find usr -type f -print0 | sort -z | xargs -0 md5sum > DEBIAN/md5sums)

mkdir -p "$out"
package=$out/offld_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$tree" "$package" >&2
echo "$package"
