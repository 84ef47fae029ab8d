#!/bin/bash
# Stands before the compiler whose name it is started by, and changes no argument. If the output's name matches $COMPARED,
# GNU ld repeats the link from the same objects, and both files are kept in $LINKS.
set -eu
compiler=/usr/bin/${0##*/}
arguments=("$@")
output=''
for index in "${!arguments[@]}"; do
  case ${arguments[index]} in
    -c | -E | -S) exec "$compiler" "$@" ;;
    -o) output_index=$((index + 1)) output=${arguments[index + 1]} ;;
  esac
done
# shellcheck disable=SC2053  # it is a pattern
[[ -n $output && ${output##*/} == ${COMPARED:-} ]] || exec "$compiler" "$@"

fail() { echo "compiler.sh: $output: $*" >&2; exit 1; }
is_from_offld() { readelf -p .comment "$1" 2>&1 | grep -q 'Linker: offld'; }

"$compiler" "$@"
name=$(realpath --relative-to="$LINKS/.." "$output")
mkdir -p "$LINKS"/{offld,gnu}/"$(dirname "$name")"
cp "$output" "$LINKS/offld/$name"
is_from_offld "$output" || fail "offld did not link it"

arguments[output_index]=$LINKS/gnu/$name
env -u COMPILER_PATH PATH="$PLAIN_PATH" "$compiler" "${arguments[@]}" || fail "GNU ld cannot link it"
if is_from_offld "$LINKS/gnu/$name"; then fail "offld linked it in place of GNU ld"; fi
