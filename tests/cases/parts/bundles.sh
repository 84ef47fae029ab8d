use refuses
# py CODE: runs Python with the helpers of bundles.py at hand.
py() { PYTHONPATH=$PARTS python3 -c "from bundles import *"$'\n'"$1" || fail "a check in Python failed"; }
# each FUNCTION FILE: what a helper of bundles.py says of each bundle that FILE registers.
each() { py "print(*map($1, registered('$2')))"; }
# code_object TARGET OUTPUT [FLAG...]: a code object with the kernel `fill`, made by clang and lld.
code_object() {
  printf '__kernel void fill(__global int *p) {\n  *p = 42;\n}\n' > fill.cl
  clang --target=amdgcn-amd-amdhsa -mcpu="$1" -nogpulib -O1 "${@:3}" fill.cl -o "$2"
}
# embed FILE OBJECT [OFFSET...]: an object whose .hip_fatbin is FILE, with a wrapper for each offset (default 0).
embed() {
  local offsets=("${@:3}") offset
  {
    printf '.section .hip_fatbin,"a"\n.p2align 12\nstart: .incbin "%s"\n.section .hipFatBinSegment,"aw"\n.p2align 3\n' "$1"
    for offset in "${offsets[@]:-0}"; do printf '.long 0x48495046, 1\n.quad start + %s, 0\n' "$offset"; done
  } | clang -c -x assembler - -o "$2"
}
# Writes u1.hip to u3.hip with one kernel each, and main.hip, which prints "496 992 1488".
three_units() {
  local n
  for n in 1 2 3; do
    printf 'extern "C" __global__ void k%s(int *p) {\n  p[TID] = %s * TID;\n}\nint sum%s() { return SUM(k%s); }\n' \
      "$n" "$n" "$n" "$n" > "u$n.hip"
  done
  echo 'int sum1(), sum2(), sum3(); int main() { printf("%d %d %d\n", sum1(), sum2(), sum3()); }' > main.hip
}
