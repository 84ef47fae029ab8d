#!/usr/bin/env bash
# "ld.lld -shared in.o -o out", with no -m, turns an AMDGPU object into a loadable code object.
. "$(dirname "$0")/../parts/prelude.sh"
use amdgpu
cat > k.c <<'E'
__attribute__((visibility("protected"))) int table[4] = {11, 22, 33, 44};
__attribute__((visibility("default"))) int shared_var = 5;
static int local_var = 9;
__attribute__((visibility("protected"))) int *pointer = &local_var;
__attribute__((noinline, visibility("hidden"))) int helper(int i) { return table[i]; }
__attribute__((amdgpu_kernel, visibility("protected"))) void kern(int *p) { *p = helper(*p) + shared_var; }
E
cat > check.py <<'E'
import re, subprocess
from code_object import CodeObject
e = CodeObject('k.co'); e.check_kernel('kern'); run = lambda *a: subprocess.check_output(a, text=True)
assert e.read('<i', e.exports['table'] + 8) == 33 and 'helper' not in e.exports
rel = {int(l.split()[0], 16): l for l in run('llvm-readelf', '--dyn-relocations', 'k.co').splitlines() if 'R_AMDGPU' in l}
r = rel[e.exports['pointer']]
assert 'RELATIVE64' in r and e.read('<i', int(r.split()[-1], 16)) == 9, 'data pointer'
# Each s_getpc_b64 is followed by two adds whose literals make one 64-bit offset from the next instruction.
pcs = [int(a, 16) + 4 for a in re.findall(r's_getpc_b64.*// ([0-9A-F]+):', run('llvm-objdump', '-d', 'k.co'))]
to = {pc + e.read('<I', pc + 4) + (e.read('<i', pc + 12) << 32) for pc in pcs}
assert e.symbols['helper'] in to and e.exports['table'] in to, 'pc-relative call or load'
assert any('ABS64' in rel.get(a, '') and 'shared_var' in rel[a] for a in to), 'load through the GOT'
E
for spec in "gfx906 4" "gfx90a:xnack+ 5" "gfx1100 6"; do
  read -r cpu version <<<"$spec"
  step "compiling for $cpu"; gpucc -mcpu="$cpu" -mcode-object-version="$version" -ffunction-sections k.c
  step "$cpu, code object version $version"
  "$LD" -shared k.o -o k.co || fail "link failed"
  has 'Type: +DYN' "$(llvm-readelf -h k.co)"; same "$(ident k.co)" "$(ident k.o)"
  PYTHONPATH=$PARTS python3 check.py || fail "bad code object"
done
HELD="target flags, kernel descriptor, metadata, calls, GOT and data pointers are right for three targets"
