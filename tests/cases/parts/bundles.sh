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
# fake_library PATH SONAME TEXT [FLAG...]: a shared library that holds TEXT, and the link to it that SONAME needs.
fake_library() {
  mkdir -p "$(dirname "$1")"
  clang -shared -Wl,-soname,"$2" -o "$1" "${@:4}" -x c - <<<"const char text[] = \"$3\";"
  [ "${1##*/}" = "$2" ] || ln -s "${1##*/}" "$(dirname "$1")/$2"
}
# Makes three folders with a stand-in for HIP 6.4 and comgr 3.0. Their unbundlers are those of LLVM 19 (old), of a
# later LLVM (new), and of Debian's comgr 7.0.2 (debian).
fake_runtimes() {
  local folder old=OFFLOAD_BUNDLER_IGNORE_ENV_VAR new="OFFLOAD_BUNDLER_IGNORE_ENV_VAR COMPRESSED_BUNDLE_FORMAT_VERSION"
  for folder in old new debian; do fake_library $folder/libamdhip64.so.6.4.43484 libamdhip64.so.6 libamd_comgr.so.3; done
  fake_library old/libamd_comgr.so.3.0.0 libamd_comgr.so.3 "$old"
  fake_library new/libamd_comgr.so.3.0.0 libamd_comgr.so.3 "$new"
  fake_library debian/libLLVM.so.21.1 libLLVM.so.21.1 ""
  fake_library debian/libamd_comgr.so.3.0.0 libamd_comgr.so.3 "$new /build/rocm-llvm-7.0.2+dfsg/" debian/libLLVM.so.21.1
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
