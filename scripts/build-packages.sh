#!/usr/bin/env bash
# Builds packages from Debian's sources, unmodified, under `offld run`, and runs their own tests. GNU ld repeats the link
# of each library, and the two must export the same. Each package is a script in packages/recipes.
# Usage: build-packages.sh [PACKAGE...]     OFFLD names an offld to use instead of building one
#                                           RESUME=1 goes on from the files of an earlier run
. "$(dirname "$0")/common.sh"
here=$ROOT/scripts/packages
export PACKAGES=$TARGET_DIR/packages
# It leads to GNU ld.
export PLAIN_PATH=$PATH

# What other files can rely on: the name, the libraries needed, the versions, and the symbols with their kind.
interface() {
  readelf --wide --dynamic "$1" | awk '/\((SONAME|NEEDED)\)/ { print $2, $NF }'
  readelf --wide --version-info "$1" | awk '/Rev:/ { print "version", $5, $NF } /Parent/ { print "parent", $NF }'
  readelf --wide --dyn-syms "$1" |
    awk '$1 ~ /^[0-9]+:/ && $5 != "LOCAL" && $7 != "UND" { print "symbol", $8, $4, $5, $6, ($4 ~ /OBJECT|TLS/ ? $3 : "") }' |
    sort
}

# compare FOLDER: fails unless each of offld's files there has the interface of GNU ld's.
compare() {
  local ours name files=0 symbols=0 different=0
  while read -r name; do
    ours=$1/offld/$name
    interface "$1/gnu/$name" > "$1/gnu.txt"
    interface "$ours" > "$1/offld.txt"
    diff --unified=0 --label "GNU ld: $name" --label "offld: $name" "$1/gnu.txt" "$1/offld.txt" >&2 || different=1
    files=$((files + 1))
    symbols=$((symbols + $(grep -c ^symbol "$1/offld.txt")))
  done < <(find "$1/offld" -type f -printf '%P\n')
  [ $files != 0 ] && [ $different = 0 ] && echo "$symbols exports in $files files are GNU ld's"
}

# build PACKAGE: prints one line, and leaves the rest in the package's log.
build() {
  local work=$PACKAGES/$1 result
  [ -n "${RESUME:-}" ] || rm -rf "$work"
  mkdir -p "$work/links"
  if (cd "$work" && LINKS=$work/links PATH=$PACKAGES/compilers:$PATH \
    "$OFFLD" run -- "$here/recipes/$1.sh" < /dev/null > log 2>&1) && result=$(compare "$work/links"); then
    echo "$1: passes its tests; $result"
  else
    tail -n 20 "$work/log" >&2
    echo "$1: FAILED; see $work/log"
    return 1
  fi
}

if [ $# = 0 ]; then
  # Each of ROCm's libraries is built on the one before it.
  rocm=(roct-thunk-interface rocr-runtime rocm-hipamd)
  mapfile -t others < <(basename -s .sh "$here"/recipes/*.sh | grep -vxF "${rocm[@]/#/-e}")
  set -- "${others[@]}" "${rocm[@]}"
fi
for package; do
  [ -e "$here/recipes/$package.sh" ] || die "there is no recipe for $package in $here/recipes"
done

need build-essential dpkg-dev pkgconf
build_offld
mkdir -p "$PACKAGES/compilers"
for name in cc c++ gcc g++ f95 gfortran x86_64-linux-gnu-gcc; do
  ln -sf "$here/compiler.sh" "$PACKAGES/compilers/$name"
done

failed=()
for package; do
  build "$package" || failed+=("$package")
done
[ ${#failed[@]} = 0 ] || die "failed: ${failed[*]}"
