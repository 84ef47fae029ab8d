#!/usr/bin/env bash
# The default compile and link flags of three distributions, and the instrumented builds that they run.
. "$(dirname "$0")/../parts/prelude.sh"
use host
echo 'int area(int side) { return side * side; }' > lib.c
echo 'int area(int), printf(const char *, ...); int main(void) { printf("%d\n", area(3)); }' > main.c
builds() {
  step "$1"; shift; glink -w -fPIC -shared lib.c "$@" -o libarea.so; runs 9 -w main.c -larea "$@"
  silent sh -c 'readelf -aW app libarea.so > /dev/null'
}
builds Debian -g -O2 -fstack-protector-strong -fcf-protection -Wl,-z,relro,-z,now
builds Ubuntu -O2 -Wl,-Bsymbolic-functions,-z,relro '-Wl,--package-metadata=%7B%22type%22:%22deb%22%7D'
builds Fedora -g -O2 -fexceptions -fcf-protection -mtls-dialect=gnu2 -Wl,-z,relro,--as-needed,-z,pack-relative-relocs,-z,now,--build-id=sha1
builds Arch -O2 -fno-plt -Wl,-O1,--sort-common,--as-needed,-z,relro,-z,now,-z,pack-relative-relocs
for tool in "strip" "strip --strip-debug" eu-strip llvm-strip "objcopy --add-gnu-debuglink=lib.c" "patchelf --set-rpath /a/long/enough/path"; do
  builds "$tool" -g; for file in app libarea.so; do $tool $file; done; prints 9 ./app
done
builds coverage --coverage; [ -s app-main.gcda ] || fail "no counts"
builds profiling -pg; builds "undefined behaviour" -fsanitize=undefined; builds OpenMP -fopenmp
HELD="hardened, packed and instrumented builds run, also after packaging tools"
