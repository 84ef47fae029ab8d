# The words of the `host` part, with the linker under test started as `ld`. These cases also pass with a new GNU ld.
use host
ln -s "$LD" .driver/ld
LLD=$T/.driver/ld.lld LD=$T/.driver/ld
GCC=(gcc -B "$T/.driver" -L"$T" "-Wl,--no-as-needed")
is_offld() { [[ $("$LD" --version) == offld* ]]; }
