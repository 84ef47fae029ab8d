# Sourced by the make-*.sh scripts. A workload is a folder that holds its inputs and response.txt.
# Replay it from that folder with: LINKER @response.txt -o OUTPUT
. "$(dirname "${BASH_SOURCE[0]}")/../../scripts/common.sh"

# unpack TAR DIR: turn an lld --reproduce archive into a workload that any linker replays.
unpack() {
  mkdir -p "$2"
  tar -xf "$1" -C "$2" --strip-components=1
  rm "$1" "$2/version.txt"
  sed -i -e 's/^--chroot \.$/--sysroot=./' -e '/^-o /d' -e '/^-flavor /d' "$2/response.txt"
}

# capture DIR DRIVER ARG...: run a compiler driver's link and keep it as the workload DIR.
capture() {
  local dir=$1; shift
  mkdir -p "$dir"
  LLD_REPRODUCE=$dir.tar "$@" --ld-path=/usr/bin/ld.lld-22 -v 2> "$dir.log" || { cat "$dir.log" >&2; return 1; }
  grep '^ "/usr/bin/ld.lld-22"' "$dir.log" > "$dir/link-line.txt"
  rm "$dir.log"
  unpack "$dir.tar" "$dir"
}
