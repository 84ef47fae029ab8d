#!/usr/bin/env bash
# Installs what `cargo build --release --bins --examples` made: the program, its shims, the C library and the manual.
# Usage: install.sh [PREFIX]     DESTDIR goes before every path; LIBDIR is the library's folder in PREFIX (default: lib)
. "$(dirname "$0")/../scripts/common.sh"
prefix=${DESTDIR:-}${1:-/usr/local} built=$TARGET_DIR/release
libraries=$prefix/${LIBDIR:-lib} share=$prefix/share
[ -x "$built/offld" ] || die "run cargo build --release --bins --examples first"

install -D "$built/offld" "$prefix/bin/offld"
ln -sf offld "$prefix/bin/ld.offld"
# Relative links, so that the tree works wherever it is unpacked.
install -d "$prefix/libexec/offld"
for name in ld ld.lld ld.offld lld clang-offload-bundler clang-linker-wrapper; do
  ln -sf ../../bin/offld "$prefix/libexec/offld/$name"
done

soname=$(objdump -p "$built/examples/liboffld.so" | awk '$1 == "SONAME" { print $2 }')
install -D -m 644 "$built/examples/liboffld.so" "$libraries/$soname"
ln -sf "$soname" "$libraries/liboffld.so"
install -D -m 644 -t "$prefix/include" "$ROOT/crates/amdgpu/include/offld.h"

generate() { "$built/offld" manual "$1" | install -D -m 644 /dev/stdin "$share/$2"; }
generate man man/man1/offld.1
ln -sf offld.1 "$share/man/man1/ld.offld.1"
generate bash bash-completion/completions/offld
generate zsh zsh/vendor-completions/_offld
generate fish fish/vendor_completions.d/offld.fish
install -D -m 644 -t "$share/doc/offld" "$ROOT"/LICENSE-* "$ROOT"/docs/*.md
