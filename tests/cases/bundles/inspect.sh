#!/usr/bin/env bash
# offld inspect reads every kind of file, and its figures are those of other tools and of real links.
. "$(dirname "$0")/../parts/prelude.sh"
use sim bundles
cat > k.hip <<'E2'
template <int N> __global__ void big(int *p) {
  __attribute__((shared)) int tile[N]; volatile int stack[64];
  tile[p[0]] = stack[p[1]]; __builtin_amdgcn_s_barrier(); p[TID] = tile[p[2]];
}
extern "C" __global__ void tiny() {}
void run() { big<100><<<1, 1>>>(0); }
E2
gpuxx -g k.hip; gpuxx -fgpu-rdc k.hip -o old.o; gpuxx -fgpu-rdc --offload-new-driver k.hip -o new.o
HIPCXX=$CLANG23 gpuxx -fgpu-rdc k.hip -o new23.o
fatbin k.o k.bundle; ld.lld -shared k.o -o k.so; ar rc lib.a k.o old.o k.hip; ar rcT thin.a k.o old.o
clang-offload-bundler -type=o -unbundle -input=k.bundle -targets=hipv4-amdgcn-amd-amdhsa--gfx90a -output=k.co
query() { "$LD" inspect "$1" --json > report.json; py "import json; r = json.load(open('report.json')); print($2)"; }
step "every kind of file"
for file in k.o k.so k.bundle old.o new.o new23.o lib.a thin.a; do
  prints "1 gfx900 gfx90a gfx1100" query $file "r['version'], *(t['target'] for t in r['targets'])"
done
prints "k.o:plain:code_object old.o:sections:bitcode" \
  query lib.a "*(':'.join([b['member'], b['form'], b['entries'][0]['kind']]) for b in r['bundles'])"
has "no device code" "$("$LD" inspect /bin/sh)"; refuses "$LD" inspect k.hip; has "k.hip: not an ELF" "$ERR"
step "sizes and kernels"
sum() { llvm-size -A k.co | awk "/^$1/ { n += \$2 } END { print n }"; }
prints "$(stat -c %s k.co) $(sum .text) $(sum .rodata) $(sum .debug) 2" \
  query k.co "*(r['targets'][0][key] for key in ('size', 'code', 'data', 'debug', 'kernels'))"
code=$(llvm-nm -S --radix=d k.co | awk '$4 == "_Z3bigILi100EEvPi" { print $2 + 0 }')
has "vgpr_count: *$(query k.co "r['kernels'][0]['vgprs']")$" "$(llvm-readelf -n k.co)"
prints "$code 400 True" query k.co "r['kernels'][0]['code_size'], r['kernels'][0]['lds'], r['kernels'][0]['scratch'] >= 256"
table=$("$LD" inspect k.so); has '^gfx1100 .* kB .*#.*\+' "$table"; has ' 400  big<100>\(int\*\)' "$table"; lacks estimate "$table"
step "--kernels"; has " tiny$" "$table"; lacks tiny "$("$LD" inspect k.so --kernels 1)"
step "each saving is what the link gives"
query k.so "*(f\"{s['size']} {s['options']}\" for s in r['savings']), sep='\n'" > savings; same "$(wc -l < savings)" 6
while read -r size options; do
  OFFLD_FLAGS=$options "$LD" -shared k.o -o out.so; prints "$size" query out.so "r['device_size']"
done < savings
step "a figure that is not worked out says so"
"$LD" -shared k.o --offload-compress -o out.so; has 'offload-arch=gfx900 .*~.*estimate' "$("$LD" inspect out.so)"
HELD="nine kinds of file were read, and the promised savings came true"
