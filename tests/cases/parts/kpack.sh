# Runs files in kpack form, through tests/gpu-sim/kpack_reader.c.
use sim bundles
clang -shared -fPIC "$SIM/kpack_reader.c" -lmsgpackc -lzstd -o reader.so
# with_reader DEVICE PROGRAM...: DEVICE is as KPACK_DEVICE, and starts with the processor to simulate.
with_reader() {
  # shellcheck disable=SC2016
  KPACK_DEVICE=$1 on_gpu "${1%%[: ]*}" sh -c 'LD_PRELOAD="$LD_PRELOAD $0" exec "$@"' "$T/reader.so" "${@:2}"
}
# table ARCHIVE EXPRESSION: prints a Python expression about the archive's `table`. Debian's Python has msgpack.
table() {
  /usr/bin/python3 -c "
import msgpack, sys
archive = open(sys.argv[1], 'rb').read()
table = msgpack.unpackb(archive[int.from_bytes(archive[8:16], 'little'):])
print($2)" "$1" || fail "$1 has no table"
}
# marker FILE: the name and the search paths.
marker() {
  llvm-objcopy --dump-section .rocm_kpack_ref="$T/marker" "$1" "$T/copy" || fail "$1 has no marker"
  /usr/bin/python3 -c "
import msgpack
marker = msgpack.unpackb(open('$T/marker', 'rb').read())
print(marker['kernel_name'], *marker['kpack_search_paths'])"
}
files_in() { find "$1" -type f -printf '%P\n' | sort | xargs; }
has_no_device_code() { lacks 'CLANG_OFFLOAD_BUNDLE|CCOB|amdhsa\.kernels' "$(strings "$1")"; }
