#!/usr/bin/env bash
# A build edits the default script of GNU ld, or the one that offld prints, and links a HIP library with it.
. "$(dirname "$0")/../parts/prelude.sh"
use sim flows
one_gpu
echo '__global__ void fill(int *p) { p[TID] = 2; } extern "C" int cold() { return 1; } extern "C" int hot() { return SUM(fill); }' > k.hip
echo 'int printf(const char *, ...), hot(void); int main(void) { printf("%d\n", hot()); }' > main.c
gpuxx --no-offload-new-driver -ffunction-sections k.hip
ln -s "$LD" ld
for printer in ld.bfd ./ld; do
  step "the script of $printer"
  "$printer" -verbose | sed '1,/^=====/d; /^=====/,$d; s/^ *\*(\.text\.unlikely .*/*(.text.hot)\n&/' > order.ld
  LD=$T/ld linkxx -shared k.o "${HIP_RT[@]}" -Wl,-T,order.ld,--offload-compress -o libk.so
  LD=$T/ld link main.c ./libk.so -Wl,--allow-shlib-undefined -o app; prints 64 on_gpu gfx1100 ./app
  fatbin_is_last libk.so; same "$(nm -n libk.so | grep -owE 'hot|cold' | xargs)" 'hot cold'
done
HELD="the edit holds, the library loads and its kernel runs"
