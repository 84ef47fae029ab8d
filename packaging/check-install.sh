#!/usr/bin/env bash
# Installs offld in three ways, outside the checkout, and has each copy link and run the example HIP library.
# Usage: check-install.sh [OPTION...]     Options go to cargo install: --debug saves two optimized builds.
. "$(dirname "$0")/../scripts/common.sh"
work=$(mktemp -d); trap 'rm -rf "$work"' EXIT
cd "$work"
works() { OFFLD=$1 "$ROOT/scripts/demo.sh" "$(mktemp -d -p "$work")" > log 2>&1 || { cat log >&2; die "$1 failed"; }; }
install=(cargo install --quiet --target-dir "$TARGET_DIR" "$@")

say "cargo install from the last commit"
"${install[@]}" --locked --git "file://$ROOT" --rev "$(git -C "$ROOT" rev-parse HEAD)" --root git offld
works "$work/git/bin/offld"

say "the packaged crates"
cargo package --quiet --locked --workspace --no-verify --manifest-path "$ROOT/Cargo.toml" --target-dir packed
# Until they are published, the libraries stand in for the registry's.
patches=()
for crate in packed/package/*.crate; do
  name=$(basename "${crate%-*}")
  mkdir "$name"; tar -xf "$crate" -C "$name" --strip-components=1
  [ "$name" = offld ] || patches+=(--config "patch.crates-io.$name.path='$work/$name'")
done
"${install[@]}" "${patches[@]}" --path offld --root crates
works "$work/crates/bin/offld"

say "the Debian package"
dpkg-deb --extract "$("$ROOT/packaging/build-deb.sh" "$work")" deb
works "$work/deb/usr/bin/offld"
printf '#include <offld.h>\nint main(void) { return 0; }\n' > user.c
libraries=$(dirname deb/usr/lib/*/liboffld.so)
gcc -Bdeb/usr/libexec/offld -Ideb/usr/include user.c -L"$libraries" -Wl,--no-as-needed -loffld -o user
LD_LIBRARY_PATH=$libraries ./user
[[ $(readelf -p .comment user) == *offld* ]] || die "gcc did not link through the shims"
say "all three work"
