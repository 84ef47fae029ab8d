#!/usr/bin/env bash
# Clang 23 puts all targets in one container of version 2. Its packager is not at hand, so this repacks version 1.
. "$(dirname "$0")/../parts/prelude.sh"
use sim offload
cat > main.hip <<'E'
extern "C" __global__ void fill(int *p) { p[TID] = 3 * TID; }
int main() { printf("%d\n", SUM(fill)); }
E
HIPCXX=clang23 gpuxx "${NEW[@]}" main.hip
llvm-objcopy --dump-section .llvm.offloading=old main.o copy.o
python3 - <<'E'
import struct
old, images = open('old', 'rb').read(), []
while old:
    version, size, entry = struct.unpack_from('<IQQ', old, 4); assert version == 1
    kinds, strings, count, image, length = struct.unpack_from('<8sQQQQ', old, entry)
    texts = [old[at:old.index(0, at)] for at in struct.unpack_from(f'<{2 * count}Q', old, strings)]
    images.append((kinds, list(zip(texts[::2], texts[1::2])), old[image:image + length])); old = old[size:]
assert len(images) == 3
new = bytearray(32 + 40 * len(images))
def add(data):
    at = len(new); new.extend(data + bytes(8 - len(data) % 8)); return at
for index, (kinds, pairs, image) in enumerate(images):
    table = b''.join(struct.pack('<QQQ', add(key), add(value), len(value)) for key, value in pairs)
    struct.pack_into('<8sQQQQ', new, 32 + 40 * index, kinds, add(table), len(pairs), add(image), len(image))
struct.pack_into('<4sIQQQ', new, 0, b'\x10\xff\x10\xad', 2, len(new), 32, len(images))
open('new', 'wb').write(new)
E
llvm-objcopy --update-section .llvm.offloading=new main.o
step "the link"; linkxx main.o "${HIP_RT[@]}" -Wl,--llvm-dir="${CLANG23%/bin/*}" -o app
step "all targets"; same "$(bundle_ids app | grep -c gfx)" 3
step "the kernel"; prints 1488 on_gpu gfx1100 ./app
HELD="one container with three images links, and its kernel runs"
