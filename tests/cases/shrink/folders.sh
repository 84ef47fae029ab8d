#!/usr/bin/env bash
# A folder or a wheel loses the files of other targets and nothing else, whatever stops a run.
. "$(dirname "$0")/../parts/prelude.sh"
use hip bundles shrink sim
three_objects
tensile=rocm/lib/rocblas/library
mkdir -p $tensile rocm/{include,db,other}
clang++ -shared u?.o "${RT[@]}" -o rocm/lib/libk.so.1
code_object gfx906 gfx906.co -g; code_object gfx1100 gfx1100.co -g
"$LD" bundle gfx906.co -o gfx906.hipfb
embed gfx906.hipfb only.o; clang -shared -fuse-ld=lld only.o -o rocm/lib/libonly.so
head -c 20000 rocm/lib/libk.so.1 > rocm/lib/libcut.so
cp gfx1100.co $tensile/Kernels.so-000-gfx1100.hsaco
cp gfx1100.co rocm/other/misnamed_gfx906.co
cp gfx906.co $tensile/misnamed_gfx1100.co
cp gfx906.hipfb $tensile/TensileLibrary_gfx906.co
for name in $tensile/TensileLibrary_{lazy_gfx906,lazy_gfx1100,fallback,served_gfx1101}.dat rocm/db/gfx90660.kdb rocm/include/gfx906.h; do
  echo "$name" > "$name"
done
ln -s TensileLibrary_served_gfx1101.dat $tensile/TensileLibrary_served_gfx1100.dat
ln -s gfx90660.kdb rocm/db/default
ln -s libk.so.1 rocm/lib/libk.so; ln -s "$T/outside.so" rocm/lib/outside.so; cp rocm/lib/libk.so.1 outside.so
ln rocm/lib/libk.so.1 rocm/other/hard.so
[ "$(id -u)" != 0 ] || chown 12:34 rocm/lib/libk.so.1
chmod 2751 rocm/lib/libk.so.1; chmod 700 rocm/other
find rocm -exec touch -h -d '2001-02-03 04:05:06.7' {} +
cp -a rocm whole
options=(--offload-arch=gfx1100 --offload-strip-debug)
gone='misnamed_gfx1100|TensileLibrary_(lazy_)?gfx906|gfx90660'

step "a misspelt target changes nothing"
rejects 'no code for gfx11000' "$LD" shrink --in-place rocm --offload-arch=gfx906,gfx11000
shrink --dry-run rocm "${options[@]}"; table=$ERR
same "$(contents rocm)" "$(contents whole)"

step "in place"
shrink --in-place rocm "${options[@]}"; same "$ERR" "$table"
has 'warning: rocm/lib/libonly.so: .*nothing to load' "$ERR"
has 'warning: rocm/lib/libcut.so: ' "$ERR"
has '^  rocm/include/gfx906.h$' "$ERR"
same "$(listing rocm)" "$(listing whole | grep -vE "$gone")"
same "$(diff <(contents whole) <(contents rocm) | awk '/^>/ { print $3 }' | xargs -n1 basename | xargs)" \
  "libk.so.1 Kernels.so-000-gfx1100.hsaco hard.so misnamed_gfx906.co"
cmp outside.so whole/lib/libk.so.1
clang main.o rocm/lib/libk.so -o app; launches v2 gfx1100 ./app
prints CCOB head -c 4 $tensile/Kernels.so-000-gfx1100.hsaco
prints $'\177ELF' head -c 4 rocm/other/misnamed_gfx906.co
on_gpu gfx1100 python3 "$SIM/hip_load.py" $tensile/Kernels.so-000-gfx1100.hsaco fill > loaded
is_done() { same "$(listing "$1")" "$(listing rocm)"; same "$(contents "$1")" "$(contents rocm)"; }

step "a second run changes nothing"
inodes=$(find rocm -printf '%p %i %C@\n')
shrink --in-place rocm "${options[@]}"
same "$(find rocm -printf '%p %i %C@\n')" "$inodes"

step "a copy, also over an earlier one"
for _ in 1 2; do shrink whole -o copy "${options[@]}"; is_done copy; done
rejects 'overlaps the input' "$LD" shrink whole -o whole/lib/copy

step "a hard link elsewhere is not parted from its file"
rejects 'hard link outside' "$LD" shrink --in-place whole/lib/libk.so

step "a full disk, or a kill at any step"
is_old_or_new() { prints "" comm -23 <(contents "$1" | sort) <( (contents whole; contents rocm) | sort); }
for fault in write:error=ENOSPC:when=1 fsync:error=ENOSPC linkat:error=ENOSPC:when=2 fsync:signal=KILL; do
  step "$fault"
  rm -rf stopped; cp -a whole stopped
  if (strace -f -o trace -e inject=$fault "$LD" shrink --in-place stopped "${options[@]}"; exit $?) > said 2>&1; then
    fail "the fault was not noticed"
  fi
  is_old_or_new stopped
  shrink --in-place stopped "${options[@]}"
  same "$(contents stopped)" "$(contents rocm)"
  prints 2 stat -c %h stopped/lib/libk.so.1
done

step "what does not read back right is not used"
cat > damage.c <<'C'
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int file, const void *bytes, size_t size) {
  char copy[size + 1], *magic = memmem(memcpy(copy, bytes, size), size, "CCOB", 4);
  if (magic && magic + 400 < copy + size) memset(magic + 380, 0x55, 20);
  return syscall(SYS_write, file, copy, size);
}
C
gcc -D_GNU_SOURCE -shared -fPIC damage.c -o damage.so
rejects 'does not read back right' env LD_PRELOAD="$T/damage.so" "$LD" shrink --in-place outside.so
cmp outside.so whole/lib/libk.so.1

step "inspect ranks the files"
prints "whole/lib/libk.so.1 gfx90a gfx1100" \
  jq -r '.files[0] | [.file, .targets[].target] | join(" ")' <("$LD" inspect --json whole 2> warnings)
has 'whole/lib/libk.so.1 ' "$("$LD" inspect whole 2> warnings)"

step "a wheel"
# wheel NAME [EXTRA_MEMBER]
wheel() {
  py "import base64, hashlib, zipfile
files = {str(path): path.read_bytes() for path in sorted(Path('whole').rglob('*')) if path.is_file() and not path.is_symlink()}
files['${2:-whole/a,b.txt}'] = b'text'
rows = ['\"%s\",sha256=%s,%d' % (name, base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('='), len(data))
        for name, data in files.items()]
files['k-1.dist-info/RECORD'] = '\n'.join([*rows, 'k-1.dist-info/RECORD,,', '']).encode()
with zipfile.ZipFile('$1', 'w') as wheel:
    for name, data in files.items():
        info = zipfile.ZipInfo(name, (2001, 2, 3, 4, 5, 6))
        info.external_attr = 0o100751 << 16
        wheel.writestr(info, data, zipfile.ZIP_DEFLATED)"
}
wheel k.whl; cp k.whl whole.whl
has 'k.whl\(whole/lib/libk.so.1\)' "$("$LD" inspect k.whl 2> warnings)"
shrink --dry-run k.whl "${options[@]}"; table=$ERR
shrink --in-place k.whl "${options[@]}"; same "$ERR" "$table"
shorter k.whl whole.whl
py "import base64, csv, hashlib, zipfile
wheel = zipfile.ZipFile('k.whl')
rows = list(csv.reader(wheel.read('k-1.dist-info/RECORD').decode().splitlines()))
assert [row[0] for row in rows] == wheel.namelist()
assert not any('gfx90660' in name for name in wheel.namelist())
assert {(info.date_time, info.external_attr >> 16) for info in wheel.infolist()} == {((2001, 2, 3, 4, 5, 6), 0o100751)}
for name, digest, size in rows[:-1]:
    data = wheel.read(name)
    assert (base64.urlsafe_b64decode(digest.removeprefix('sha256=') + '='), int(size)) == (hashlib.sha256(data).digest(), len(data))
    assert name == 'whole/a,b.txt' or data == Path(name.replace('whole', 'rocm')).read_bytes(), name"
cp k.whl once.whl; shrink --in-place k.whl "${options[@]}"; cmp k.whl once.whl
for name in ../escaped "$T/escaped"; do
  wheel bad.whl "$name"
  rejects 'leads outside the wheel' "$LD" shrink bad.whl -o new.whl
  [ ! -e new.whl ]
done
HELD="only other targets' files go, modes, owners, times and links stay, RECORD is right, and a second run finishes a stopped one"
