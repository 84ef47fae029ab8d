# Sourced first by the scripts in scripts/ and benches/.
set -euo pipefail
shopt -s extglob
ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
. "$ROOT/scripts/env.sh"
TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-$ROOT/target}")

say() { printf '\n== %s\n' "$*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }

# need PACKAGE...: installs whichever Debian packages are missing.
need() {
  local missing=() package apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2> /dev/null)" = installed ] || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  say "installing ${missing[*]}"
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" > /dev/null
}

# Sets OFFLD to a fresh release build, unless it names a program already.
build_offld() { build_offld_with release; }

# build_offld_with PROFILE: the same with any profile of Cargo.toml but dev.
build_offld_with() {
  local profile=$1
  if [ -z "${OFFLD:-}" ]; then
    say "building offld ($profile)"
    cargo build --profile "$profile" --locked --manifest-path "$ROOT/Cargo.toml"
    OFFLD=$TARGET_DIR/$profile/offld
  fi
  OFFLD=$(realpath -s "$(command -v "$OFFLD")")
  export OFFLD
}

# download_source SUITE PACKAGE STATE: puts the files of a Debian source package in the folder STATE, with apt's lists,
# and leaves the machine's apt setup alone.
download_source() {
  local state=$3 uri
  mkdir -p "$state"/{lists/partial,cache}
  uri=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $1 main" > "$state/sources.list"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache")
  "${apt[@]}" update
  (cd "$state" && "${apt[@]}" source --download-only "$2") || echo "$2: some source files are missing" >&2
}

# upstream_source SUITE PACKAGE DIR: unpacks the upstream tarball of a Debian source package.
# Only that tarball has to be on the mirror.
upstream_source() {
  local state=$3.apt
  mkdir -p "$3"
  download_source "$1" "$2" "$state"
  tar -xf "$state/$2"_*.orig.tar.@(gz|xz|bz2) -C "$3" --strip-components=1
  rm -r "$state"
}

linked_by_offld() { readelf -p .comment "$1" | grep 'Linker: offld' || die "$1 was not linked by offld"; }
